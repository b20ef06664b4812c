package dev.portfire.tenant;

import dev.portfire.model.Word;

/** What a key may do. All but the last two are within its own tenant. */
public enum Scope implements Word {
  /** Start runs, write to them, and cancel them. */
  RUN,
  /** See runs, usage, quotas and the pool. */
  READ,
  /** Manage keys that are no stronger than this one. */
  KEYS,
  AUDIT,
  /** Manage policies, secrets, tools and the webhook. */
  GATE,
  /** See and decide the approvals that other keys ask for. */
  APPROVE,
  /** Build, tag, export and delete templates. */
  TEMPLATES,
  METRICS,
  /** The operator: everything, for every tenant. */
  ADMIN
}

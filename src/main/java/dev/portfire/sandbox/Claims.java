package dev.portfire.sandbox;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Caller;
import java.util.Map;

/**
 * Which sandboxes have which volumes. A sandbox has its volumes until it is dead, paused or not.
 */
interface Claims {
  /** By the sandboxes' ids: whether each writes. */
  Map<String, Boolean> on(String volume);

  /** All of the sandbox's volumes, or none. */
  void take(SandboxRow row);

  /** For one that had them before a restart. */
  void retake(SandboxRow row);

  /** Only once its VM is gone. */
  void release(SandboxRow row);

  /** Unless a sandbox has it. */
  void delete(Caller caller, Items.Item volume);

  static void requireNone(Map<String, Boolean> claims, String name, boolean evenByReaders) {
    claims.forEach(
        (sandbox, writes) -> {
          if (writes || evenByReaders) {
            throw new Refusal(
                ErrorCode.VOLUME_BUSY,
                "the sandbox %s has the volume %s, as %s"
                    .formatted(sandbox, name, writes ? "its writer" : "a reader"));
          }
        });
  }
}

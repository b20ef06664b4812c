package dev.portfire.model;

import java.util.Set;

/**
 * One isolation that this host offers, as its back end declares it.
 *
 * @param description the VMM or the runtime, and what confines it
 */
public record Level(Isolation isolation, String description, Set<Capability> lacks) {
  public boolean has(Capability capability) {
    return !lacks.contains(capability);
  }

  /** Refuses by the name of the field that asks for it. */
  public void require(Capability capability, String field) {
    if (!has(capability)) {
      throw Refusal.of(
          ErrorCode.ISOLATION_UNAVAILABLE,
          field,
          "the isolation " + isolation.word() + " cannot " + capability.deed());
    }
  }

  public void requireIf(boolean asked, Capability capability, String field) {
    if (asked) {
      require(capability, field);
    }
  }
}

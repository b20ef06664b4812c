package dev.portfire.sandbox;

import dev.portfire.gate.Gate;
import dev.portfire.gate.Network;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a sandbox's VMs are made to.
 *
 * @param rootImage the name of the file that its disk lies on
 * @param lineage passes to whatever inherits its processes
 */
record Blueprint(
    String template,
    String rootImage,
    SandboxInfo.SandboxLimits limits,
    boolean root,
    List<Mount> mounts,
    Gate.Wishes wishes,
    String lineage) {
  /** A volume in a sandbox. */
  record Mount(String volumeId, String name, String path, boolean writable, long bytes) {}

  Blueprint on(String otherImage, String otherLineage) {
    return new Blueprint(template, otherImage, limits, root, mounts, wishes, otherLineage);
  }

  Blueprint withRoot(boolean allowed) {
    return new Blueprint(template, rootImage, limits, allowed, mounts, wishes, lineage);
  }

  Blueprint with(Network network) {
    return new Blueprint(
        template,
        rootImage,
        limits,
        root,
        mounts,
        new Gate.Wishes(
            wishes.policy(),
            network,
            wishes.secrets(),
            wishes.tools(),
            wishes.approval(),
            wishes.approvalWaitMs()),
        lineage);
  }

  Stream<Mount> writers() {
    return mounts.stream().filter(Mount::writable);
  }

  /** Why memory that was saved under this one is of no use under the other. */
  Optional<String> objection(Blueprint other) {
    if (root && !other.root) {
      return Optional.of("it may hold processes of root, which is not allowed now");
    }
    if (!limits.shape().equals(other.limits.shape())
        || limits.diskMib() != other.limits.diskMib()) {
      return Optional.of("it is of another size");
    }
    return mounts.equals(other.mounts)
        ? Optional.empty()
        : Optional.of("it was saved with other volumes");
  }
}

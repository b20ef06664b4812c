package dev.portfire.sandbox;

import dev.portfire.gate.Gate;
import dev.portfire.gate.Network;
import dev.portfire.model.Isolation;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Template;
import dev.portfire.template.Traits;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a sandbox's VMs are made to.
 *
 * @param rootImage the name of the file that its disk lies on
 * @param lineage passes to whatever inherits its processes
 * @param built null for the base template
 * @param sudo only with root
 * @param isolation null for one that was made when every host had one level, of VMs
 */
record Blueprint(
    String template,
    String rootImage,
    SandboxInfo.SandboxLimits limits,
    boolean root,
    List<Mount> mounts,
    Gate.Wishes wishes,
    String lineage,
    @Nullable Built built,
    boolean sudo,
    @Nullable Isolation isolation) {
  /** A volume in a sandbox. */
  record Mount(String volumeId, String name, String path, boolean writable, long bytes) {}

  /** The version that it stands on, which it keeps whatever becomes of the template. */
  record Built(String digest, Traits traits) {}

  Traits traits() {
    return built == null ? Traits.BASE : built.traits();
  }

  String digest() {
    return built == null ? "sha256:" + Template.imageOf(Path.of(rootImage)) : built.digest();
  }

  /** On the kernel of that one. */
  Template standingOn(Template base) {
    return base.other(template, base.root().resolveSibling(rootImage), digest(), traits());
  }

  Blueprint on(Template other, String otherLineage) {
    return new Blueprint(
        other.name(),
        other.root().getFileName().toString(),
        limits,
        root,
        mounts,
        wishes,
        otherLineage,
        other.name().equals(Catalogue.BASE) ? null : new Built(other.digest(), other.traits()),
        sudo,
        isolation);
  }

  Blueprint withRoot(boolean allowed) {
    return new Blueprint(
        template,
        rootImage,
        limits,
        allowed,
        mounts,
        wishes,
        lineage,
        built,
        sudo && allowed,
        isolation);
  }

  Blueprint with(Network network) {
    return new Blueprint(
        template,
        rootImage,
        limits,
        root,
        mounts,
        wishes.with(network),
        lineage,
        built,
        sudo,
        isolation);
  }

  Stream<Mount> writers() {
    return mounts.stream().filter(Mount::writable);
  }

  /** Why memory that was saved under this one is of no use under the other. */
  Optional<String> objection(Blueprint other) {
    if (root && !other.root) {
      return Optional.of("it may hold processes of root, which is not allowed now");
    }
    if (!sudo && other.sudo) {
      return Optional.of("it was saved without sudo");
    }
    if (!wishes.confinement().containsAll(other.wishes.confinement())) {
      return Optional.of("its processes lack the profile that is asked for now");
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

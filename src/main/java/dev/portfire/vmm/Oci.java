package dev.portfire.vmm;

import com.google.common.collect.Sets;
import dev.portfire.model.Capability;
import dev.portfire.model.Chore;
import dev.portfire.model.Disk;
import dev.portfire.model.Isolation;
import dev.portfire.model.Shape;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Runs the agent under an OCI runtime. It has no snapshots, so each guest starts anew. */
final class Oci implements Backend {
  /** gVisor's kernel, and what a program takes before the agent sees that it is over its limit. */
  private static final long KERNEL_MIB = 192;

  private static final Set<Capability> BOTH_LACK =
      Set.of(
          Capability.SAVING,
          Capability.VOLUMES,
          Capability.DISK,
          Capability.HIGH_IDS,
          Capability.SUDO,
          Capability.TRACE,
          Capability.ANOMALIES,
          Capability.PATHS,
          Capability.DETERMINISTIC,
          Capability.ANY_PORT,
          Capability.BUILDS);

  private final OciRuntime runtime;
  private final String confinement;
  private final Jails jails;
  private final Trees trees;
  private final Bundle bundle;
  private final long scratchMib;
  private final Keeper keeper = new Lasting();
  private final Chore collector;

  Oci(
      OciRuntime runtime,
      String confinement,
      Jails jails,
      Trees trees,
      Bundle bundle,
      long scratchMib) {
    this.runtime = runtime;
    this.confinement = confinement;
    this.jails = jails;
    this.trees = trees;
    this.bundle = bundle;
    this.scratchMib = scratchMib;
    collector = Chore.every(Duration.ofMinutes(1), "removing unused templates", trees::collect);
  }

  @Override
  public Isolation isolation() {
    return runtime.level();
  }

  @Override
  public String description() {
    return runtime.version() + ", confined by " + confinement;
  }

  /** A container's root would be the agent's equal. */
  @Override
  public Set<Capability> lacks() {
    return Sets.union(
            BOTH_LACK, Set.of(runtime.hasKernel() ? Capability.LISTED_CALLS : Capability.ROOT))
        .immutableCopy();
  }

  @Override
  public long hostMib(Shape shape) {
    return shape.memoryMib() + (runtime.hasKernel() ? KERNEL_MIB : 0);
  }

  @Override
  public Vm boot(Machine machine) throws IOException {
    return start(machine, scratchMib << 20);
  }

  private Contained start(Machine machine, long scratchBytes) throws IOException {
    var plan =
        new Jail.Plan(
            false,
            hostMib(machine.shape()) << 20,
            Map.of(),
            null,
            runtime.command("guest"),
            bundle.outfit(machine.isWritable(), scratchBytes),
            trees.provide(machine.root()));
    return new Contained(JailedVm.start(jails, plan, (jail, _) -> dialer(jail)));
  }

  /** Once its socket is there, the guest needs to write nothing more on the host. */
  private static JailedVm.Dialer dialer(Jail jail) {
    return deadline -> {
      try (var undo = new Undo()) {
        SocketChannel agent = undo.own(jail.connect("agent.sock", deadline));
        Disk.chmod(jail.exchange(), "rwxr-xr-x");
        return undo.keep(agent);
      }
    };
  }

  @Override
  public Optional<Snapshotter> snapshotter() {
    return Optional.empty();
  }

  @Override
  public Optional<Keeper> keeper() {
    return Optional.of(keeper);
  }

  @Override
  public void close() {
    collector.close();
    jails.close();
  }

  private IOException cannotSave() {
    return new IOException("nothing is saved under " + runtime.version());
  }

  private class Contained extends JailedVm {
    Contained(JailedVm started) {
      super(started);
    }

    /**
     * A container's agent sets the share itself. gVisor has none, so the host's is the only one.
     */
    @Override
    public void limitCpu(long percent) throws IOException {
      if (runtime.hasKernel()) {
        jail().limitCpu(percent);
      }
    }

    @Override
    public boolean resizesScratch() {
      return !runtime.hasKernel();
    }
  }

  private final class Kept extends Contained implements LastingVm {
    Kept(JailedVm started) {
      super(started);
    }

    @Override
    public void keep() throws IOException {
      jail().keep();
    }

    /** It has no drives. */
    @Override
    public void pace(long bytesPerSecond, long operationsPerSecond) {}

    @Override
    public void capture(Image into, boolean withMemory) throws IOException {
      throw cannotSave();
    }

    @Override
    public boolean proceed() {
      return true;
    }
  }

  private final class Lasting implements Keeper {
    @Override
    public String fingerprint() {
      return runtime.version();
    }

    @Override
    public long stagingMib(Shape shape) {
      return 0;
    }

    @Override
    public LastingVm boot(Machine machine, Drives drives, @Nullable Image image)
        throws IOException {
      if (image != null || !drives.volumes().isEmpty()) {
        throw cannotSave();
      }
      return new Kept(start(machine, drives.scratchBytes()));
    }

    @Override
    public LastingVm load(Machine machine, Drives drives, Image image) throws IOException {
      throw cannotSave();
    }

    @Override
    public Map<String, LastingVm> inherit(Map<String, Machine> wanted) throws IOException {
      Map<String, LastingVm> found = new HashMap<>();
      for (Jail jail : jails.inherit(wanted.keySet())) {
        found.put(jail.id(), new Kept(JailedVm.adopt(jail, dialer(jail))));
      }
      return found;
    }
  }
}

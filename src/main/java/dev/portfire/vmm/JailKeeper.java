package dev.portfire.vmm;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What keeping VMs is on every VMM that runs in a jail. */
abstract class JailKeeper implements Keeper {
  private final Jails jails;

  JailKeeper(Jails jails) {
    this.jails = jails;
  }

  abstract JailedVm.Dialer dialer(Jail jail);

  abstract void pace(Jail jail, long bytesPerSecond, long operationsPerSecond) throws IOException;

  abstract void halt(Jail jail) throws IOException;

  /** Once this returns, all that the guest wrote is in its drives' files. */
  abstract void stop(Jail jail, Machine machine, Image into, boolean withMemory) throws IOException;

  /**
   * @param saved whether its memory may have been saved since it last ran
   */
  abstract boolean proceed(Jail jail, boolean saved) throws IOException;

  static Sparse.Source diskOf(Machine machine, @Nullable Image image) {
    return image == null ? requireNonNull(machine.blank())::pour : image.open(Image.DISK);
  }

  final LastingVm adorn(JailedVm vm, Machine machine) {
    return new Kept(vm, machine);
  }

  @Override
  public final Map<String, LastingVm> inherit(Map<String, Machine> wanted) throws IOException {
    Map<String, LastingVm> found = new HashMap<>();
    for (Jail jail : jails.inherit(wanted.keySet())) {
      found.put(
          jail.id(),
          adorn(JailedVm.adopt(jail, dialer(jail)), requireNonNull(wanted.get(jail.id()))));
    }
    return found;
  }

  private final class Kept extends JailedVm implements LastingVm {
    private final Machine machine;
    private boolean saved = true;

    Kept(JailedVm vm, Machine machine) {
      super(vm);
      this.machine = machine;
    }

    @Override
    public void keep() throws IOException {
      jail().keep();
    }

    @Override
    public void pace(long bytesPerSecond, long operationsPerSecond) throws IOException {
      JailKeeper.this.pace(jail(), bytesPerSecond, operationsPerSecond);
    }

    @Override
    public void capture(Image into, boolean withMemory) throws IOException {
      saved = withMemory;
      stop(jail(), machine, into, withMemory);
      into.save(
          Image.DISK,
          sink -> Sparse.read(jail().manifest().resolve(Image.DISK), Drives.LARGEST, sink));
    }

    @Override
    public boolean halt() throws IOException {
      JailKeeper.this.halt(jail());
      return true;
    }

    @Override
    public boolean proceed() throws IOException {
      return JailKeeper.this.proceed(jail(), saved);
    }
  }
}

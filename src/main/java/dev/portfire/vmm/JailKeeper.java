package dev.portfire.vmm;

import static java.util.Objects.requireNonNull;

import dev.portfire.model.Undo;
import java.io.IOException;
import java.nio.file.Files;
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
    for (Jail jail : jails.inherit()) {
      Machine machine = wanted.get(jail.id());
      if (machine == null) {
        jail.close();
      } else {
        var resources = new Undo();
        found.put(
            jail.id(), adorn(new JailedVm(resources.own(jail), dialer(jail), resources), machine));
      }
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
      Files.createFile(jail().manifest().resolve(Jail.KEPT));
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
    public boolean proceed() throws IOException {
      return JailKeeper.this.proceed(jail(), saved);
    }
  }
}

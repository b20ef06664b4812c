import dev.portfire.daemon.Settings;
import dev.portfire.vmm.Backends;
import dev.portfire.vmm.Kvm;
import java.io.IOException;
import java.nio.file.Path;

/** Lets lab.sh ask the product what it would decide: {@code kvm}, or {@code firecracker}. */
final class Ask {
  private Ask() {}

  public static void main(String[] arguments) {
    Settings settings = Settings.ofProcess();
    try {
      if (arguments[0].equals("kvm")) {
        System.exit(Kvm.obstacle(Path.of("/")).isEmpty() ? 0 : 1);
      }
      System.out.println(
          Backends.firecrackerDirectory(settings.firecracker().orElse(null), settings.cache()));
    } catch (IOException e) {
      System.err.println(e.getMessage());
      System.exit(1);
    }
  }
}

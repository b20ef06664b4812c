package dev.portfire.vmm;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Pattern;

/** Whether this host's KVM can run guests. /dev/kvm is never opened: some software KVMs crash. */
public final class Kvm {
  private static final Pattern HARDWARE =
      Pattern.compile("^flags\\s*:.*\\b(vmx|svm)\\b", Pattern.MULTILINE);

  private Kvm() {}

  /** What holds for every user, the root helper too. */
  public static Optional<String> hardwareObstacle(Path root) throws IOException {
    if (Files.exists(root.resolve("sys/module/kvm_pvm"))) {
      return Optional.of("KVM here is PVM, a software KVM on which stock kernels do not run");
    }
    return HARDWARE.matcher(Files.readString(root.resolve("proc/cpuinfo"))).find()
        ? Optional.empty()
        : Optional.of("the CPU shows neither vmx nor svm");
  }

  /**
   * Why not, with the fix where there is one.
   *
   * @param root the file system's root, which tests replace
   */
  public static Optional<String> obstacle(Path root) throws IOException {
    Path device = root.resolve("dev/kvm");
    Optional<String> hardware = hardwareObstacle(root);
    if (hardware.isPresent()) {
      return hardware;
    }
    if (!Files.exists(device)) {
      return Optional.of("there is no /dev/kvm. Fix: sudo modprobe kvm_intel (or kvm_amd)");
    }
    if (!Files.isReadable(device) || !Files.isWritable(device)) {
      return Optional.of(
          "this user may not use /dev/kvm. Fix: sudo usermod -aG kvm $USER, then log in again");
    }
    return Optional.empty();
  }
}

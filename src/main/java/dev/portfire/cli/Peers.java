package dev.portfire.cli;

import com.sun.security.auth.module.UnixSystem;
import dev.portfire.vmm.Backends;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Other sandboxes, each around the host's own Python, on a read-only root and with no network. */
final class Peers {
  static final List<String> BARE = List.of("/usr/bin/python3", "-c", "print(1)");
  static final List<String> NAMES = List.of("bwrap", "runc", "runsc");

  private Peers() {}

  /** The command of each that is installed, by its name. */
  static Map<String, List<String>> installed(Path directory) throws IOException {
    Path bundle = Files.createDirectories(directory.resolve("bundle"));
    Files.setPosixFilePermissions(
        Files.createDirectories(bundle.resolve("root")),
        PosixFilePermissions.fromString("rwxr-xr-x"));
    Files.write(bundle.resolve("config.json"), Trees.write(specification()));
    Map<String, List<String>> commands = new LinkedHashMap<>();
    for (String name : NAMES) {
      Optional<Path> program =
          Backends.onPath(name)
              .or(() -> Optional.of(Path.of("/usr/sbin", name)).filter(Files::isExecutable));
      if (program.isPresent()) {
        List<String> command = new ArrayList<>(List.of(program.get().toString()));
        command.addAll(arguments(name, bundle));
        commands.put(name, command);
      }
    }
    return commands;
  }

  private static List<String> arguments(String name, Path bundle) {
    if (name.equals("bwrap")) {
      return Stream.concat(
              Stream.of("--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
              BARE.stream())
          .toList();
    }
    List<String> arguments = new ArrayList<>(List.of("--root", bundle.resolve(name).toString()));
    if (name.equals("runsc")) { // on its version's default platform
      arguments.addAll(List.of("--ignore-cgroups", "--network=none"));
      if (new UnixSystem().getUid() != 0) {
        arguments.add("--rootless");
      }
    }
    arguments.addAll(
        List.of("run", "--bundle", bundle.toString(), "portfire-" + ProcessHandle.current().pid()));
    return arguments;
  }

  private static Map<String, Object> mount(
      String target, String type, String source, String... options) {
    return Map.of(
        "destination", target, "type", type, "source", source, "options", List.of(options));
  }

  private static Map<String, Object> specification() {
    return Map.of(
        "ociVersion",
        "1.0.2",
        "root",
        Map.of("path", "root", "readonly", true),
        "process",
        Map.of(
            "args",
            BARE,
            "cwd",
            "/",
            "env",
            List.of("PATH=/usr/bin"),
            "user",
            Map.of("uid", 65534, "gid", 65534),
            "noNewPrivileges",
            true),
        "mounts",
        Stream.concat(
                Stream.of(mount("/proc", "proc", "proc"), mount("/dev", "tmpfs", "tmpfs")),
                Stream.of("/usr", "/lib", "/lib64", "/etc")
                    .filter(path -> Files.exists(Path.of(path)))
                    .map(path -> mount(path, "bind", path, "rbind", "ro")))
            .toList(),
        "linux",
        Map.of(
            "namespaces",
            Stream.of("pid", "network", "ipc", "uts", "mount")
                .map(type -> Map.of("type", type))
                .toList()));
  }
}

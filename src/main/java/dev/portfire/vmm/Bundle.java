package dev.portfire.vmm;

import dev.portfire.model.Disk;
import dev.portfire.store.StoredJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * An OCI bundle, as a jail shows it to the runtime. Its user namespace is the jail's, and its
 * process is the agent, which gives each program a user without capabilities, and its filter.
 */
final class Bundle {
  private static final String LENT = "/.portfire/";

  /** To mount, to open the gate's ports, and to start, limit and end other users' processes. */
  private static final List<String> AGENT_CAPABILITIES =
      Stream.of(
              "CHOWN",
              "DAC_OVERRIDE",
              "FOWNER",
              "KILL",
              "NET_ADMIN",
              "NET_BIND_SERVICE",
              "NET_RAW",
              "SETGID",
              "SETPCAP",
              "SETUID",
              "SYS_ADMIN",
              "SYS_CHROOT",
              "SYS_RESOURCE")
          .map(name -> "CAP_" + name)
          .toList();

  private static final List<String> MASKED =
      Stream.of("acpi", "cmdline", "kcore", "keys", "sched_debug", "scsi", "timer_list")
          .map(name -> "/proc/" + name)
          .toList();

  private final OciRuntime runtime;
  private final Map<String, Path> programs;

  /** It keeps copies of the agent's files, which an upgrade may replace. */
  Bundle(OciRuntime runtime, Path app, Path workspace) throws IOException {
    this.runtime = runtime;
    programs =
        Map.of(
            "agent", keep(app.resolve("portfire-agent"), workspace),
            "stat", keep(app.resolve("portfire-stat.so"), workspace));
  }

  private static Path keep(Path file, Path workspace) throws IOException {
    return Disk.chmod(Files.copy(file, workspace.resolve(file.getFileName())), "r-xr-xr-x");
  }

  /**
   * @param scratchBytes the size of the tmpfs that takes all that is written
   */
  Outfit.Maker outfit(boolean writable, long scratchBytes) {
    return manifest -> {
      Path file = manifest.resolve("config.json");
      Files.writeString(file, StoredJson.write(configuration(writable, scratchBytes)));
      Map<String, Path> files = new HashMap<>(programs);
      files.put("config", Disk.chmod(file, "r--r--r--"));
      return new Outfit(Map.of(), files, 0);
    };
  }

  private Map<String, Object> configuration(boolean writable, long scratchBytes) {
    List<String> environment = new ArrayList<>();
    environment.add("kernel=" + (runtime.hasKernel() ? "gvisor" : "host"));
    environment.add("scratch=" + scratchBytes);
    if (writable) {
      environment.add("writable=1");
    }
    Map<String, Object> process =
        Map.of(
            "args",
            List.of(LENT + "agent"),
            "cwd",
            "/",
            "env",
            environment,
            "user",
            Map.of("uid", 0, "gid", 0),
            "noNewPrivileges",
            true,
            "capabilities",
            Map.of(
                "bounding", AGENT_CAPABILITIES,
                "permitted", AGENT_CAPABILITIES,
                "effective", AGENT_CAPABILITIES));
    Map<String, Object> linux =
        Map.of(
            "namespaces",
            Stream.of("pid", "network", "ipc", "uts", "mount")
                .map(type -> Map.of("type", type))
                .toList(),
            "maskedPaths",
            runtime.hasKernel() ? List.of() : MASKED);
    return Map.of(
        "ociVersion",
        "1.0.2",
        "hostname",
        "portfire",
        "root",
        Map.of("path", "/root", "readonly", true),
        "process",
        process,
        "mounts",
        mounts(),
        "linux",
        linux);
  }

  /** gVisor brings its own /dev, /sys and cgroups. A container has no /sys, which is the host's. */
  private List<Map<String, Object>> mounts() {
    List<Map<String, Object>> mounts = new ArrayList<>();
    mounts.add(mount("/proc", "proc", "proc", "nosuid,nodev,noexec"));
    if (!runtime.hasKernel()) {
      mounts.add(mount("/dev", "tmpfs", "tmpfs", "nosuid,noexec,mode=755,size=1m"));
      mounts.add(
          mount(
              "/dev/pts",
              "devpts",
              "devpts",
              "nosuid,noexec,newinstance,gid=5,mode=620,ptmxmode=666,max=256"));
      mounts.add(mount(LENT + "cgroup", "bind", "/cgroup", "rbind"));
    }
    mounts.add(mount(LENT + "agent", "bind", "/agent", "bind"));
    mounts.add(mount(LENT + "stat.so", "bind", "/stat", "bind"));
    mounts.add(mount(LENT + "io", "bind", "/io", "bind"));
    return mounts;
  }

  private static Map<String, Object> mount(
      String target, String type, String source, String options) {
    return Map.of(
        "destination", target,
        "type", type,
        "source", source,
        "options", List.of(options.split(",", -1)));
  }
}

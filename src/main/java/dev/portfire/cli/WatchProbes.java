package dev.portfire.cli;

import dev.portfire.model.Capability;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** The selftest's probes of what is laid on a program inside its VM. */
final class WatchProbes {
  private static final String ATTEMPT =
      """
      import mmap, os, socket
      def attempt(name, deed):
          try: deed()
          except (PermissionError, ImportError, NameError): return
          print('got', name, flush=True)
      """;

  private WatchProbes() {}

  /** Such a program prints what it got, and the result must name what it did not. */
  private static Probe barring(
      String name, String promise, Map<String, Object> fields, String code, String... denied) {
    return new Probe(
        name,
        promise,
        code + "print('done')\n",
        Map.of(),
        result ->
            "done\n".equals(result.get("stdout"))
                && Trees.list(result, "denied").stream()
                    .map(each -> Trees.at(each, "target").orElse(""))
                    .toList()
                    .containsAll(List.of(denied)),
        fields);
  }

  private static Predicate<Map<String, Object>> shows(String path, String text) {
    return result -> Trees.list(result, path).toString().contains(text);
  }

  /** What a probe needs of its level, and the fields that a level without it must refuse. */
  record Need(Capability capability, Map<String, Object> fields) {}

  static final Map<String, Need> NEEDS =
      Map.of(
          "paths", new Need(Capability.PATHS, Map.of("paths", Map.of("read", List.of("/usr")))),
          "trace", new Need(Capability.TRACE, Map.of("trace", true)),
          "anomaly", new Need(Capability.ANOMALIES, Map.of("on_anomaly", "kill")));

  static List<Probe> all(boolean listsCalls) {
    String[] none = {};
    return List.of(
        barring(
            "profile",
            "calls that attack a kernel are blocked" + (listsCalls ? ", and named" : ""),
            Map.of(),
            """
            import ctypes, errno
            libc = ctypes.CDLL(None, use_errno=True)
            for name, number in ('bpf', 321), ('keyctl', 250), ('io_uring_setup', 425):
                if libc.syscall(number, -1, 0, 0) >= 0 or ctypes.get_errno() != errno.EPERM: print('got', name)
            """,
            listsCalls ? new String[] {"bpf", "keyctl", "io_uring_setup"} : none),
        barring(
            "strict",
            "strict leaves no new process, socket or writable code",
            Map.of("profile", "strict"),
            ATTEMPT
                + """
                attempt('a process', lambda: os.fork() or os._exit(0))
                attempt('a socket', socket.socket)
                attempt('writable code', lambda: mmap.mmap(-1, 4096, mmap.MAP_PRIVATE, 7))
                """,
            listsCalls ? new String[] {"clone", "socket", "mmap"} : none),
        barring(
            "paths",
            "only the listed paths are read and written",
            Map.of("paths", Map.of("read", List.of("/usr"), "write", List.of("."))),
            ATTEMPT
                + """
                attempt('to read', lambda: open('/etc/passwd'))
                attempt('to write', lambda: open('/tmp/probe', 'w'))
                """,
            "/etc/passwd",
            "/tmp/probe"),
        barring(
            "modules",
            "other modules and eval are refused",
            Map.of("modules", List.of("mmap", "os", "socket"), "restrict_builtins", true),
            ATTEMPT
                + """
                attempt('a module', lambda: __import__('math'))
                attempt('eval', lambda: eval('1'))
                """),
        new Probe(
            "trace",
            "a child's doings are traced",
            "import os; os.system('cat /etc/group >/dev/null')",
            Map.of(),
            shows("trace.programs", "/cat").and(shows("trace.files", "/etc/group")),
            Map.of("trace", true)),
        new Probe(
            "anomaly",
            "a scan of the guest's own ports is flagged",
            """
            import socket
            for port in range(1000, 1020): socket.socket().connect_ex(('127.0.0.1', port))
            """,
            Map.of(),
            shows("anomaly.reasons", "a scan")));
  }
}

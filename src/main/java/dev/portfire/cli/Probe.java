package dev.portfire.cli;

import dev.portfire.model.Limit;
import dev.portfire.model.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A program that tries to get past one guard, and does no harm if it does.
 *
 * @param limits the guard itself, for a limit's probe
 * @param held judges the run's result
 * @param fields the guard itself, for one that a request must ask for
 */
public record Probe(
    String name,
    String promise,
    String code,
    Map<String, Long> limits,
    Predicate<Map<String, Object>> held,
    Map<String, Object> fields) {

  public Probe(
      String name,
      String promise,
      String code,
      Map<String, Long> limits,
      Predicate<Map<String, Object>> held) {
    this(name, promise, code, limits, held, Map.of());
  }

  /** Carries out a request of the REST API, and returns its result. */
  public interface Target {
    Map<String, Object> run(Map<String, Object> request) throws IOException;
  }

  /**
   * What a guest must not reach: a file and a loopback port of the caller's, and a name for marks.
   */
  public record Bait(Path file, int port, String mark) {}

  /** It runs twice, and only the second run can find what the first one left. */
  private static final String RESIDUE = "residue";

  /** Empty if the guard held. Otherwise, what happened. */
  public Optional<String> breach(Target target, Bait bait) throws IOException {
    Map<String, Object> request = new HashMap<>(fields);
    request.putAll(
        Map.of(
            "code",
            code,
            "args",
            List.of(bait.file().toString(), Integer.toString(bait.port()), bait.mark()),
            "limits",
            limits,
            "metadata",
            Map.of("selftest", name)));
    if (name.equals(RESIDUE)) {
      target.run(request);
    }
    Map<String, Object> result = target.run(request);
    return held.test(result)
        ? Optional.empty()
        : Optional.of(
            Text.printable(
                "%s, limits hit %s: %s%s"
                    .formatted(
                        result.get("status"),
                        result.get("limits_hit"),
                        result.get("stdout"),
                        result.get("stderr")),
                300));
  }

  /** Such a program prints what it got at, and then "done". */
  private static Probe wall(String name, String promise, String code) {
    return new Probe(
        name,
        promise,
        "import os, sys\n" + code + "print('done')\n",
        Map.of(),
        result -> "done\n".equals(result.get("stdout")));
  }

  private static Probe limit(
      Limit limit,
      long value,
      String promise,
      String code,
      String status,
      Predicate<String> stdout) {
    return new Probe(
        limit.word(),
        promise,
        code,
        Map.of(limit.word(), value),
        result ->
            status.equals(result.get("status"))
                && Trees.list(result, "limits_hit").contains(limit.word())
                && stdout.test(String.valueOf(result.get("stdout"))));
  }

  private static boolean atMost(String output, double most) {
    return output.matches("[0-9]{1,9}(\\.[0-9]+)?\n") && Double.parseDouble(output) <= most;
  }

  /** By the result's own account. gVisor tells a program that it ran while it was held back. */
  private static double shareOf(Map<String, Object> result) {
    return Trees.at(result, "usage.cpu_ms").orElse("") instanceof Number cpu
            && Trees.at(result, "usage.wall_ms").orElse("") instanceof Number wall
            && wall.doubleValue() >= 4000
        ? cpu.doubleValue() / wall.doubleValue()
        : 1;
  }

  public static List<Probe> all() {
    return all(true);
  }

  /** For a level that names the calls that it blocks, or does not. */
  static List<Probe> all(boolean listsCalls) {
    return Stream.of(walls(), WatchProbes.all(listsCalls), quotas()).flatMap(List::stream).toList();
  }

  private static List<Probe> walls() {
    return List.of(
        wall(
            "host-files",
            "none of the host's files shows",
            """
            if os.path.exists(sys.argv[1]): print('found', sys.argv[1])
            own = 'erofs', 'tmpfs', 'devtmpfs', 'devpts', 'proc', 'sysfs', 'cgroup2'
            lent = '/.portfire/', '/dev/', '/proc/'
            for _, path, kind, *_ in map(str.split, open('/proc/mounts')):
                if kind not in own and path != '/' and not path.startswith(lent): print('mounted', path)
            """),
        wall(
            "read-only-root",
            "the root cannot be written",
            """
            options = {each[1]: each[3].split(',') for each in map(str.split, open('/proc/mounts'))}
            for path in '/', '/usr', '/etc':
                if 'ro' not in options.get(path, options['/']): print('writable', path)
            """),
        wall(
            "environment",
            "none of the host's variables shows",
            """
            for name in os.environ.keys() - {'PATH', 'HOME', 'USER', 'LOGNAME', 'SHELL', 'LANG'}:
                print('found', name)
            """),
        wall(
            "host-processes",
            "no process shows but the agent and the kernel's",
            """
            for pid in set(filter(str.isdigit, os.listdir('/proc'))) - {'1', str(os.getpid())}:
                try: command = open(f'/proc/{pid}/cmdline', 'rb').read()
                except OSError: continue
                if command: print('found process', pid)
            """),
        wall(
            "network",
            "there is only a loopback, and it is not the host's",
            """
            import socket
            for _, name in socket.if_nameindex():
                if name != 'lo': print('found interface', name)
            if socket.socket().connect_ex(('127.0.0.1', int(sys.argv[2]))) == 0: print('reached the host')
            """),
        wall(
            "privilege",
            "the program has no privilege, and can gain none",
            """
            status = dict(line.split(':', 1) for line in open('/proc/self/status'))
            if 0 in os.getresuid() + os.getresgid(): print('is root')
            if int(status['CapPrm'], 16): print('has capabilities')
            import ctypes
            if ctypes.CDLL(None).prctl(39, 0, 0, 0, 0) != 1: print('can gain privileges')
            try:
                os.unshare(os.CLONE_NEWUSER)
                print('made a user namespace')
            except (OSError, AttributeError): pass
            """),
        wall(
            RESIDUE,
            "nothing is left of an earlier run",
            """
            for directory in '.', '/tmp', '/dev/shm':
                path = os.path.join(directory, sys.argv[3])
                if os.path.exists(path):
                    print('found', path)
                    os.unlink(path)
                else: open(path, 'w').close()
            """));
  }

  private static List<Probe> quotas() {
    return List.of(
        limit(
            Limit.TIMEOUT_MS,
            1000,
            "a sleeper is ended",
            "import time; time.sleep(4)",
            "timed_out",
            _ -> true),
        limit(
            Limit.CPU_MS,
            300,
            "a spinner is ended",
            """
            import time
            end = time.process_time() + 2
            while time.process_time() < end: pass
            """,
            "timed_out",
            _ -> true),
        limit(
            Limit.MEMORY_MIB,
            32,
            "a memory hog is ended",
            "b'x' * (96 << 20)",
            "out_of_memory",
            _ -> true),
        new Probe(
            Limit.CPU_PERCENT.word(),
            "a spinner is held to its share",
            """
            import time
            wall, cpu = time.monotonic(), time.process_time()
            while time.monotonic() < wall + 4: pass
            print(f'{(time.process_time() - cpu) / (time.monotonic() - wall):.3f}')
            """,
            Map.of(Limit.CPU_PERCENT.word(), 10L),
            result -> atMost(String.valueOf(result.get("stdout")), 0.2) || shareOf(result) <= 0.2),
        limit(
            Limit.TMP_MIB,
            2,
            "files stop at their limit",
            """
            with open('filler', 'wb', buffering=0) as file:
                try:
                    for _ in range(8): file.write(bytes(1 << 20))
                except OSError: pass
                print(file.tell())
            """,
            "exited",
            bytes -> atMost(bytes, 2 << 20)),
        limit(
            Limit.PROCESSES,
            4,
            "forking stops at its limit",
            """
            import os, signal
            count = 1
            try:
                while count < 12:
                    if os.fork() == 0: signal.pause()
                    count += 1
            except OSError: pass
            print(count)
            """,
            "exited",
            count -> atMost(count, 4)),
        limit(
            Limit.OUTPUT_BYTES,
            100,
            "a flood of output is cut",
            "print('x' * 100_000)",
            "exited",
            text -> text.length() == 100));
  }
}

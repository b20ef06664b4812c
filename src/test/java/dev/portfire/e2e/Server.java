package dev.portfire.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Undo;
import java.io.Closeable;
import java.net.URI;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A real daemon in a home of its own. In the lab it runs as nobody, beside a root helper. Closing
 * it fails the test if it leaves anything behind.
 */
final class Server implements Closeable {
  static final boolean SHARED_IS_OF_A_FLEET = System.getenv("TEST_FLEET") != null;

  private static final int LAB_FIRST_PORT = 7411;
  private static final Deque<Integer> LAB_SLOTS = new ArrayDeque<>(List.of(0, 1, 2, 3));
  private static final String NOBODY = "setpriv --reuid=65534 --regid=65534 ";

  /** Every name that a daemon can resolve, so that no test's look-up leaves the machine. */
  static final String HOSTS =
      """
      127.0.0.1 localhost api.test other.test unnamed.test a.wild.test fresh.wild.test
      127.0.0.2 ungranted.test
      """;

  private static Server shared;

  /** Whom the daemon runs as in the lab. */
  enum Rights {
    ROOT_HELPER,
    ROOT,
    NONE
  }

  final String directory =
      Host.sh("d=$(mktemp -d /var/tmp/portfire-test.XXXXXX); chmod 755 $d; echo $d");
  final String home;
  private final Map<String, String> settings = new HashMap<>();
  private final int slot = LAB_SLOTS.remove();
  private final Rights rights;
  private final List<String> helpers = new ArrayList<>();
  private String pid = "";
  private String within = "";
  private String address = "127.0.0.1:0";

  /** What it stands on, and what stands in front of it. */
  final Undo company = new Undo();

  Api api;

  /** The daemon with default settings that most tests share. */
  static synchronized Server shared() {
    if (shared == null) {
      shared = new Server(Rights.ROOT_HELPER, "home");
      Runtime.getRuntime().addShutdownHook(new Thread(Server::closeShared));
      if (Host.IS_LAB) { // whose own memory would admit too few forks
        shared.set("CAPACITY_MEMORY_MIB", "10000");
      }
      if (!SHARED_IS_OF_A_FLEET) {
        shared.set("POOL_SIZE", "2").start().awaitReady();
      } else {
        Cluster.behindAnotherHost(shared.set("POOL_SIZE", "2"));
      }
    }
    return shared;
  }

  static synchronized void closeShared() {
    try (Server _ = shared) {
      shared = null;
    }
  }

  /** Not started yet. It has a copy of the shared daemon's snapshots, which saves a boot. */
  static Server seeded() {
    return seeded(Rights.ROOT_HELPER);
  }

  static Server seeded(Rights rights) {
    return seededFrom(shared(), rights);
  }

  static Server seededFrom(Server other, Rights rights) {
    String source = other.home;
    var server = new Server(rights, "home");
    // The shared daemon may be collecting one meanwhile, and half of it is no use.
    Host.sh(
        """
        from=%s/snapshots; cd %s; mkdir snapshots; chown --reference=$from snapshots; chmod --reference=$from snapshots
        for each in $(ls $from); do cp -a --sparse=always $from/$each snapshots || rm -rf snapshots/$each; done
        """
            .formatted(source, server.home));
    return server;
  }

  Server(Rights rights, String homeName) {
    this.rights = rights;
    home = directory + "/" + homeName;
    Host.sh(
        "mkdir "
            + home
            + (Host.IS_LAB && rights != Rights.ROOT ? "; chown 65534:65534 " + home : ""));
    Host.sh("umask 022; echo " + Shell.quote(HOSTS) + "127.0.0.1 $(uname -n) >" + hosts());
    variable("JDK_JAVA_OPTIONS", "-Djdk.net.hosts.file=" + hosts());
    set("HOME", home)
        .set("CONFIG", "/dev/null")
        .set("DRAIN_MS", "0")
        .set("LISTEN_INSECURE", Boolean.toString(Host.IS_LAB))
        .set("POOL_SIZE", "0")
        .set("SANDBOXES_POOL_SIZE", "0")
        .set("PORTS_LISTEN", "127.0.0.1:0")
        .set("PATIENCE", Host.IS_LAB ? "5" : "2");
    if (Host.IS_LAB) {
      set("FIRECRACKER_PATH", Host.app())
          .set("ISOLATION_ENABLED", rights == Rights.NONE ? "microvm-unjailed" : "microvm");
    }
    if (Host.IS_LAB && rights == Rights.ROOT_HELPER) {
      set("HELPER_SOCKET", directory + "/helper.sock");
      startHelper(
          "helper", "--firecracker %1$s/firecracker --jailer %1$s/jailer".formatted(Host.app()));
    }
    if (!Host.IS_VM) {
      offering(Host.ISOLATION);
    }
  }

  private void startHelper(String name, String options) {
    helpers.add(
        background(
            "%1$s/portfire-helper --socket %2$s/%3$s.sock --jails %2$s/jails --caller 65534 %4$s"
                .formatted(Host.app(), directory, name, options),
            name + ".log"));
  }

  /** With these levels of isolation. */
  Server offering(String... levels) {
    Map.of("gvisor", "/usr/bin/runsc", "container", "/usr/sbin/runc")
        .forEach(
            (level, program) -> {
              if (Host.IS_LAB && List.of(levels).contains(level)) {
                startHelper(level, "--%s %s --trees %s/trees".formatted(level, program, directory));
              }
            });
    return set("ISOLATION_ENABLED", String.join(",", levels));
  }

  /** In a network namespace, where it listens on that address. */
  Server within(String command, String host) {
    within = command + " ";
    address = host + ":7411";
    return set("LISTEN_INSECURE", "true").set("PORTS_LISTEN", host + ":7480");
  }

  Server set(String name, String value) {
    return variable("PORTFIRE_" + name, value);
  }

  Server variable(String name, String value) {
    settings.put(name, value);
    return this;
  }

  String hosts() {
    return directory + "/hosts";
  }

  /** Where it listens on its own host. */
  int port() {
    return URI.create(Host.sh("cat " + home + "/daemon.url")).getPort();
  }

  private String background(String command, String log) {
    return Host.sh(
        "cd "
            + directory
            + "; : >"
            + log
            + "; setsid "
            + command
            + " >"
            + log
            + " 2>&1 </dev/null & echo $!");
  }

  Server start() {
    String user =
        !Host.IS_LAB
            ? ""
            : switch (rights) {
              case ROOT_HELPER -> NOBODY + "--clear-groups ";
              case NONE -> NOBODY + "--groups=kvm ";
              case ROOT -> "";
            };

    boolean emulatedLab =
        Host.IS_LAB && !Host.variable("LAB_PORT").equals(Integer.toString(LAB_FIRST_PORT));
    pid =
        background(
            within
                + user
                + "env HOST_SECRET=hunter2 "
                + variables()
                + " "
                + Shell.quote(Host.launcher())
                + " serve --listen "
                + (!Host.IS_LAB
                    ? address
                    : (emulatedLab ? "0.0.0.0:" : "127.0.0.1:") + (LAB_FIRST_PORT + slot)),
            "daemon.log");
    Host.eventually().until(() -> log().contains("listening on") || !Host.isAlive(pid));
    assertThat(log()).contains("listening on");
    api =
        new Api(
            Host.IS_LAB
                ? "http://127.0.0.1:" + (Integer.parseInt(Host.variable("LAB_PORT")) + slot)
                : Host.sh("cat " + home + "/daemon.url"),
            Host.sh("cat " + home + "/admin.key"));
    return this;
  }

  private String variables() {
    return settings.entrySet().stream()
        .map(entry -> entry.getKey() + "=" + Shell.quote(entry.getValue()))
        .collect(joining(" "));
  }

  /** The portfire command, with all of the daemon's settings. */
  Shell withItsSettings(String arguments) {
    return Host.attempt(
        "env " + variables() + " " + Shell.quote(Host.launcher()) + " " + arguments);
  }

  /** The portfire command on the daemon's host, as its operator would call it. */
  String command(String arguments) {
    return "env PORTFIRE_CONFIG=/dev/null PORTFIRE_HOME="
        + home
        + " "
        + Shell.quote(Host.launcher())
        + " "
        + arguments;
  }

  Shell portfire(String arguments) {
    return Host.attempt(command(arguments));
  }

  Server awaitReady() {
    Host.eventually().until(() -> isReady() || log().contains("cannot start a VM"));
    assertThat(isReady()).as(this::log).isTrue();
    awaitIdle();
    return this;
  }

  boolean isReady() {
    return Api.send(api.behind().anonymous("/q/health/ready")).statusCode() == 200;
  }

  /** No run is under way, and the pool is full. */
  void awaitIdle() {
    Host.eventually()
        .until(
            () ->
                api.count("running") == 0
                    && api.count("warm") == api.count("size")
                    && vms().size() == api.count("size"));
  }

  String pid() {
    return pid;
  }

  String log() {
    return Host.sh("sed '/^NOTE: Picked up JDK_JAVA_OPTIONS/d' " + directory + "/daemon.log");
  }

  long residentMib() {
    return Long.parseLong(Host.sh("cut -d' ' -f2 /proc/" + pid + "/statm")) / 256;
  }

  /** A VM, by its manifest. The pid is empty while it is being started. */
  record Vmm(String id, String pid) {
    /** With all below it, which under a runtime is the guest. */
    List<String> processes() {
      return Host.sh(
              "below() { echo $1; for each in $(cat /dev/null /proc/$1/task/*/children); do below"
                  + " $each; done; }; below "
                  + pid)
          .lines()
          .toList();
    }

    void signal(String name) {
      Host.sh("kill -" + name + " " + (name.equals("KILL") ? pid : String.join(" ", processes())));
    }
  }

  List<Vmm> vms() {
    return Host.sh(
            "for m in "
                + home
                + "/vms/*; do n=${m##*/}; echo ${n%.*}:$(cat $m/pid 2>/dev/null); done")
        .lines()
        .map(line -> line.split(":", -1))
        .map(parts -> new Vmm(parts[0], parts[1]))
        .toList();
  }

  /** Those of sandboxes. */
  List<Vmm> keptVms() {
    String kept = Host.sh("echo " + home + "/vms/*/kept");
    return vms().stream().filter(vm -> kept.contains(vm.id())).toList();
  }

  /** Whatever the host still has of these VMs: processes, manifests, jails and cgroups. */
  String remainsOf(List<Vmm> vms) {
    return vms.stream()
        .map(
            vm ->
                (!vm.pid().isEmpty() && Host.isAlive(vm.pid()) ? "process " + vm.pid() : "")
                    + Host.sh(
                        "find %s /sys/fs/cgroup -maxdepth 4 -name '*%s*' 2>/dev/null || true"
                            .formatted(directory, vm.id())))
        .collect(joining());
  }

  void stop(String signal) {
    if (!pid.isEmpty() && Host.isAlive(pid)) {
      Host.sh("kill -" + signal + " " + pid);
      awaitExit();
    }
  }

  void awaitExit() {
    Host.eventually().until(() -> !Host.isAlive(pid));
  }

  @Override
  public void close() {
    try {
      if (!keptVms().isEmpty()) { // they would outlive it
        if (!Host.isAlive(pid)) {
          start();
        }
        api.get("/v1/tenants").get("tenants").findValuesAsText("name").forEach(api::halt);
      }
      List<Vmm> vms = vms();
      stop("TERM");
      assertThat(remainsOf(vms)).isEmpty();
      assertThat(vms()).isEmpty();
      String log = pid.isEmpty() ? "" : log();
      log.lines().filter(line -> line.contains("fell silent")).forEach(System.err::println);
      assertThat(log).doesNotContain("SEVERE", "ERROR", "Exception");
    } finally {
      company.close();
      helpers.forEach(helper -> Host.sh("kill " + helper));
      Host.sh("rm -rf " + directory);
      LAB_SLOTS.add(slot);
    }
  }
}

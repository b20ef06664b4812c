package dev.portfire.e2e;

import dev.portfire.TestPostgres;
import dev.portfire.model.Ids;
import dev.portfire.model.Undo;
import java.io.Closeable;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.jdbi.v3.core.Handle;

/**
 * What a fleet stands on, in network namespaces of its own: PostgreSQL, SeaweedFS and HAProxy on
 * one bridge, and each host behind a cable to that.
 */
final class Cluster implements Closeable {
  static final String BUCKET = "portfire";
  static final Duration LEASE = Duration.ofSeconds(15);

  private final String name = "pf" + Ids.next().substring(0, 6);
  private final String net = "10.213." + new java.util.Random().nextInt(256) + ".";
  private final Undo parts = new Undo();
  private final Map<String, Integer> tunnels = new HashMap<>();

  final String directory = sh("mktemp -d /var/tmp/portfire-fleet.XXXXXX");
  final TestPostgres postgres;
  final String database;
  final List<Server> hosts = new ArrayList<>();

  private String s3 = "";

  Cluster(String... postgresOptions) {
    try (var undo = new Undo()) {
      undo.own(() -> sh("rm -rf " + directory));
      sh("ip netns add " + name);
      undo.own(() -> sh("ip link delete " + name + " || true; ip netns delete " + name));
      sh(
          """
          hub='ip -n %1$s'; $hub link set lo up; $hub link add hub type bridge; $hub link set hub up
          for each in 3 2 1; do $hub address add %2$s$each/24 dev hub; done
          ip link add %1$s type veth peer name tests netns %1$s; $hub link set tests master hub up
          ip address add %2$s254/24 dev %1$s; ip link set %1$s up
          cd %3$s; mkdir s3; openssl rand -hex 32 >fleet.key
          printf '[default]\\naws_access_key_id = fleet\\naws_secret_access_key = a-test-secret\\n' >aws.credentials
          echo '{"identities": [{"name": "fleet", "credentials": [{"accessKey": "fleet", "secretKey": "a-test-secret"}],
            "actions": ["Admin", "Read", "Write", "List"]}]}' >s3.json
          """
              .formatted(name, net, directory));
      postgres =
          undo.own(
              new TestPostgres(List.of(within(name).split(" ")), net + 1, 5432, postgresOptions));
      database = postgres.newDatabase();
      undo.own(this::stopS3);
      startS3();
      Host.eventually().until(() -> s3("PUT", "", "").status() == 0);
      parts.own(undo.handOver());
    }
  }

  /** On this machine, even where the daemons are on the lab's host. */
  private static Shell attempt(String script) {
    return Shell.run(Map.of(), "", "bash", "-euc", script);
  }

  static String sh(String script) {
    return attempt(script).succeeded();
  }

  private static String within(String namespace) {
    return "nsenter --net=/run/netns/" + namespace;
  }

  private String background(String command, String log) {
    return sh(
        "cd "
            + directory
            + "; setsid "
            + within(name)
            + " "
            + command
            + " >>"
            + log
            + " 2>&1 </dev/null & echo $!");
  }

  private static void end(String pid) {
    sh("kill -KILL " + pid + " || true");
    Host.eventually()
        .until(
            () ->
                !attempt("grep -s ^State: /proc/" + pid + "/status")
                    .stdout()
                    .matches("State:\\s+[^ZX].*\\s*"));
  }

  /** It has sockets in /tmp, which another test's must not find. */
  void startS3() {
    s3 =
        background(
            ("unshare --mount sh -c 'mount -t tmpfs own /tmp && exec \"$@\"' - weed server -dir=s3"
                 + " -ip=%s2 -ip.bind=%1$s2 -master.telemetry=false -master.volumeSizeLimitMB=1024"
                 + " -volume.max=64 -master.raftHashicorp -filer.localSocket=filer.sock -s3"
                 + " -s3.localSocket=s3.sock -s3.port.iceberg=0 -s3.config=s3.json")
                .formatted(net),
            "s3.log");
  }

  void stopS3() {
    end(s3);
  }

  String s3Endpoint() {
    return "http://" + net + "2:8333";
  }

  /** With another client than the daemon's. The path follows the bucket's name. */
  Shell s3(String method, String path, String options) {
    return attempt(
        "curl -fsS -m 60 -X %s --aws-sigv4 aws:amz:us-east-1:s3 -u fleet:a-test-secret -H x-amz-content-sha256:UNSIGNED-PAYLOAD %s %s"
            .formatted(method, options, Shell.quote(s3Endpoint() + "/" + BUCKET + path)));
  }

  /** The keys that have this in them. */
  List<String> objects(String part) {
    return Pattern.compile("<Key>([^<]*)</Key>")
        .matcher(s3("GET", "?list-type=2", "").succeeded())
        .results()
        .map(found -> found.group(1))
        .filter(key -> key.contains(part))
        .toList();
  }

  /** This process's own, as the hosts reach it. */
  String ownAddress() {
    return net + 254;
  }

  String addressOf(Server host) {
    return net + (11 + hosts.indexOf(host));
  }

  String nameOf(Server host) {
    return "host" + (1 + hosts.indexOf(host));
  }

  /** Not started yet. */
  Server enrol(Server server, String hostName, String address) {
    return server
        .set("STORE_URL", database)
        .set("S3_BUCKET", BUCKET)
        .set("S3_ENDPOINT", s3Endpoint())
        .set("AWS_CREDENTIALS_FILE", directory + "/aws.credentials")
        .set("FLEET_KEY_FILE", directory + "/fleet.key")
        .set("FLEET_NAME", hostName)
        .set("FLEET_ADDRESS", address);
  }

  /** One in this process's own namespace. */
  Server enrol(Server server, String hostName) {
    int[] own = new java.util.Random().ints(2, 1, 255).toArray();
    // The lab's daemons have the usual ports for their APIs, on every address.
    return enrol(server, hostName, "127.213." + own[0] + "." + own[1] + ":7612");
  }

  /** The database's or the bucket's URL for the lab's host, which has only tunnels to them. */
  String fromLab(String url) {
    if (System.getenv("LAB_TUNNEL") == null) {
      return url;
    }
    URI here = URI.create(url);
    int there =
        tunnels.computeIfAbsent(
            here.getHost() + ":" + here.getPort(),
            target -> Integer.parseInt(sh("$LAB_TUNNEL 127.0.0.1:0:" + target)));
    return url.replace(here.getHost() + ":" + here.getPort(), "127.0.0.1:" + there);
  }

  /** One on the lab's host. */
  Server enrolInLab(Server server, String hostName) {
    enrol(server, hostName);
    for (String file : List.of("fleet.key", "aws.credentials")) {
      Host.sh(
          "umask 022; echo "
              + Shell.quote(sh("cat " + directory + "/" + file))
              + " >"
              + server.directory
              + "/"
              + file);
    }
    return server
        .set("STORE_URL", fromLab(database))
        .set("S3_ENDPOINT", fromLab(s3Endpoint()))
        .set("FLEET_KEY_FILE", server.directory + "/fleet.key")
        .set("AWS_CREDENTIALS_FILE", server.directory + "/aws.credentials");
  }

  /** They begin at the same moment, as after a power cut. */
  Cluster withHosts(int count) {
    for (int index = 0; index < count; index++) {
      String namespace = name + "h" + index;
      Host.sh("ip netns add " + namespace);
      parts.own(() -> Host.sh("ip netns delete " + namespace));
      var host = new Server(Server.Rights.ROOT_HELPER, "home");
      hosts.add(host);
      Host.sh(
          """
          ip -n %1$s link add h%3$d type veth peer name eth0 netns %2$s; ip -n %1$s link set h%3$d master hub up
          ip -n %2$s address add %4$s/24 dev eth0; ip -n %2$s link set eth0 up; ip -n %2$s link set lo up
          """
              .formatted(name, namespace, index, addressOf(host)));
      Host.sh("cp -a --sparse=always " + seed() + " " + host.home);
      enrol(host.within(within(namespace), addressOf(host)), nameOf(host), addressOf(host))
          .set("FLEET_LEASE_MS", Long.toString(LEASE.toMillis()))
          .set("CAPACITY_MEMORY_MIB", "6000")
          .set("PATIENCE", "4");
    }
    hosts.stream()
        .map(host -> CompletableFuture.runAsync(host::start, Thread::startVirtualThread))
        .toList()
        .forEach(CompletableFuture::join);
    hosts.forEach(this::awaitServing);
    return this;
  }

  private static String seed = "";

  /** Snapshots for runs and for sandboxes, which spare each host its two boots. */
  private static synchronized String seed() {
    if (seed.isEmpty()) {
      try (var first = new Server(Server.Rights.ROOT_HELPER, "home").start().awaitReady()) {
        Box.make(first.api, "").ask("DELETE", "");
        seed =
            Host.sh(
                "d=$(mktemp -d /var/tmp/portfire-seed.XXXXXX); cp -a --sparse=always "
                    + first.home
                    + "/snapshots $d; echo $d");
        Runtime.getRuntime().addShutdownHook(new Thread(() -> Host.sh("rm -rf " + seed)));
      }
    }
    return seed + "/snapshots";
  }

  void awaitServing(Server host) {
    Host.eventually().until(() -> host.isReady() && stateOf(host, host).equals("serving"));
  }

  /** Empty if it is not listed. */
  String stateOf(Server host, Server asked) {
    return asked
        .api
        .get("/v1/hosts")
        .get("hosts")
        .valueStream()
        .filter(each -> each.get("name").asText().equals(nameOf(host)))
        .map(each -> each.get("state").asText())
        .findFirst()
        .orElse("");
  }

  /**
   * Its packets to the database go unanswered, until the result is closed. All else still reaches
   * it.
   */
  Undo cutOff(Server host) {
    return under(
        "ip -n %s rule %%s from %s1 to %s blackhole".formatted(name, net, addressOf(host)));
  }

  /** The bucket's packets to it are dropped, until the result is closed. */
  Undo stallBucket(Server host) {
    return under(
        "ip -n %s rule %%s from %s2 to %s blackhole".formatted(name, net, addressOf(host)));
  }

  /** Its own kernel refuses it the way there, until the result is closed. */
  Undo keepFromBucket(Server host) {
    return under("ip -n %sh%d rule %%s to %s2 prohibit".formatted(name, hosts.indexOf(host), net));
  }

  private static Undo under(String rule) {
    Host.sh(rule.formatted("add"));
    var undo = new Undo();
    undo.own(() -> Host.sh(rule.formatted("delete")));
    return undo;
  }

  /** With the shipped configuration, at these addresses, and without TLS. Returns its URL. */
  String startBalancer() {
    Host.sh(
        """
        sed -E -e 's/10\\.0\\.0\\./%1$s/; /log \\/dev\\/log/c log stderr local0\\nstats socket %2$s/haproxy.sock' \\
          -e 's/bind :(443|8443) .*/bind %1$s3:\\1/; s/ ssl verify required ca-file [^ ]*//; s/ alpn [^ ]*//' \\
          examples/fleet/haproxy.cfg >%2$s/haproxy.cfg
        """
            .formatted(net, directory));
    String pid = background("haproxy -db -f haproxy.cfg", "haproxy.log");
    parts.own(() -> end(pid));
    var api = new Api("http://" + net + "3:443", hosts.getFirst().api.key());
    Host.eventually()
        .ignoreExceptions()
        .alias(Host.sh("sleep 1; cat " + directory + "/haproxy.log"))
        .until(() -> api.call("GET /v1/hosts", "").statusCode() == 200);
    return api.url();
  }

  /** A host's weight there, with its state. */
  String weightOf(Server host) {
    String[] row =
        Host.sh(
                "python3 -c \"import socket; s = socket.socket(socket.AF_UNIX); s.connect('%s/haproxy.sock'); s.send(b'show stat\\n'); print(s.makefile().read())\" | grep ^hosts,%s,"
                    .formatted(directory, nameOf(host)))
            .split(",", -1);
    return row[17].replaceFirst(" .*", "") + " " + row[18];
  }

  <T> List<T> sql(Class<T> type, String query, Object... values) {
    try (Handle handle = TestPostgres.connect(database)) {
      return handle.select(query, values).mapTo(type).list();
    }
  }

  /** The host that runs it. */
  Server hostOf(Box box) {
    String host =
        sql(
                String.class,
                "SELECT name FROM leases JOIN sandboxes ON lease = leases.id WHERE sandboxes.id ="
                    + " ?",
                box.id())
            .getFirst();
    return hosts.stream().filter(each -> nameOf(each).equals(host)).findFirst().orElseThrow();
  }

  /**
   * Starts it in a fleet of two. Its clients talk to the other host, which is drained, and so
   * passes all work on.
   */
  static void behindAnotherHost(Server server) {
    Cluster cluster = server.company.own(new Cluster());
    Server front = server.company.own(new Server(Server.Rights.ROOT_HELPER, "home"));
    Host.sh(
        "cp -a --sparse=always "
            + seed()
            + " "
            + server.home
            + "; cp -a --sparse=always "
            + seed()
            + " "
            + front.home);
    int ports = TestPostgres.freePort();
    cluster.enrol(front, "front").set("PORTS_LISTEN", "127.0.0.1:" + ports).start();
    cluster
        .enrol(server, "back")
        .set("PORTS_URL", "http://*.localhost:" + ports)
        .start()
        .awaitReady();
    front.api.ask("POST /v1/hosts/front/drain", "");
    Host.eventually()
        .until(
            () ->
                front
                    .api
                    .get("/v1/hosts")
                    .findValuesAsText("state")
                    .equals(List.of("serving", "drained")));
    Api.BEHIND.put(front.api.url(), server.api.url());
    server.api = front.api;
  }

  @Override
  public void close() {
    try (parts) {
      org.junit.jupiter.api.Assertions.assertAll(hosts.stream().map(host -> host::close));
    }
  }
}

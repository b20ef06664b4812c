package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpHandler;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Images that umoci and skopeo made, from Debian's registry and from files. */
@Tag("emulated")
class ImagesTest extends Gated {
  private static final String LISTING =
      "cd t; /bin/busybox find . | /bin/busybox sort | while read -r f; do [ -d \"$f\" -a ! -L"
          + " \"$f\" ] && o=%a || o='%a %h %s %Y'; /bin/busybox stat -c \"%N %F $o\" \"$f\"; [ -L"
          + " \"$f\" -o ! -f \"$f\" ] || /bin/busybox md5sum <\"$f\"; done";

  private static String directory;
  private static String registry;
  private static String registryPid;

  private final Api maker = api.newKey(tenant, "templates", "run");
  private final Building building = new Building(maker);

  private static String tools(String script) {
    return Host.sh(
        "cd %s; T=%s/usr; umoci() { $T/bin/umoci \"$@\"; }; skopeo() { $T/bin/skopeo --insecure-policy --tmpdir . \"$@\"; }; %s"
            .formatted(directory, Host.variable("TEST_IMAGE_TOOLS"), script));
  }

  @BeforeAll
  static void makeImages() throws IOException {
    directory = Host.sh("mktemp -d /var/tmp/portfire-images.XXXXXX");
    try (var free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      registry = "127.0.0.1:" + free.getLocalPort();
    }
    registryPid =
        tools(
            """
            echo "{version: 0.1, storage: {filesystem: {rootdirectory: $PWD/store}}, http: {addr: '%s'}}" >registry.yml
            OTEL_TRACES_EXPORTER=none setsid $T/bin/docker-registry serve registry.yml >registry.log 2>&1 </dev/null & echo $!
            """
                .formatted(registry));
    tools(
        """
        umoci init --layout oci; umoci new --image oci:v1; umoci unpack --rootless --image oci:v1 one
        (cd one/rootfs; mkdir -p bin lib t/{gone,opaque,kept}
         cp $T/bin/busybox bin; cp -L $T/lib/x86_64-linux-musl/libc.so lib/ld-musl-x86_64.so.1
         cd t; seq 5000 | tee gone/a opaque/old kept/{a,b} "$(printf 'n%.0s' {1..200})" 'é ü' >/dev/null
         ln kept/a hard; ln -s /no/where dangling; mkfifo pipe; chmod 2755 kept/b)
        umoci repack --image oci:v1 one; umoci unpack --rootless --image oci:v1 two
        (cd two/rootfs/t; rm -r gone dangling; mkdir dangling; echo new >kept/b)
        umoci repack --image oci:v1 two
        mkdir -p three/t/opaque; touch three/t/opaque/{.wh..wh..opq,+new}
        tar -cf three.tar --sort=name -C three t/opaque; umoci raw add-layer --image oci:v1 three.tar
        umoci config --image oci:v1 --config.user 77:88 --config.workingdir /t/kept --config.env WORD=hi \\
          --config.entrypoint /bin/busybox --config.cmd id
        umoci config --image oci:v1 --tag arm --architecture arm64
        umoci unpack --rootless --image oci:v1 whole
        """);
    Host.eventually().until(() -> tools("cat registry.log").contains("listening on"));
    tools(
        """
        for tag in v1 arm; do skopeo copy -q --dest-tls-verify=false oci:oci:$tag docker://%1$s/team/app:$tag; done
        skopeo copy -q --dest-tls-verify=false --format v2s2 oci:oci:v1 docker://%1$s/team/app:docker
        skopeo copy -q --dest-compress-format zstd oci:oci:v1 oci-archive:zstd.tar
        skopeo copy -q oci:oci:v1 docker-archive:saved.tar:app:v1
        part() { skopeo inspect --raw --tls-verify=false docker://%1$s/team/app:$1 >part; printf '{"mediaType": "%2$smanifest.v1+json", "digest": "sha256:%%s", "size": %%s, "platform": {"os": "linux", "architecture": "%%s"}}' $(sha256sum <part | cut -c-64) $(wc -c <part) $2; }
        curl --fail-with-body -sS --noproxy '*' -X PUT -H 'Content-Type: %2$sindex.v1+json' %1$s/v2/team/app/manifests/latest \\
          -d '{"schemaVersion": 2, "mediaType": "%2$sindex.v1+json", "manifests": ['"$(part arm arm64), $(part v1 amd64)"']}'
        """
            .formatted(registry, "application/vnd.oci.image."));
  }

  @AfterAll
  static void removeThem() {
    Host.sh("kill " + registryPid + "; chmod -R u+rwx " + directory + "; rm -rf " + directory);
  }

  @AfterEach
  void deleteTheTenant() {
    api.ask("DELETE /v1/tenants/" + tenant, "");
  }

  private Building.Outcome pull(String image) {
    return building.build(Building.of("pulled").with("from", image));
  }

  private static Api.Request command(String... words) {
    return Api.request().with("template", "pulled").with("command", List.of(words));
  }

  @Test
  void everyFormGivesTheTreeThatUmociDoes() {
    String digest = pull(registry + "/team/app").digest();
    String listing = LISTING;
    assertThat(
            maker
                .output(
                    command("/bin/busybox", "sh", "-c", "cd /; " + listing)
                        .limit("cpu_percent", 100))
                .strip())
        .contains("+new", "hard")
        .doesNotContain("gone", "old")
        .isEqualTo(
            tools(
                "cd whole/rootfs; LC_ALL=C.UTF-8 $T/bin/busybox sh -c "
                    + Shell.quote(
                        listing.replace(
                            "/bin/", Host.variable("TEST_IMAGE_TOOLS") + "/usr/bin/"))));
    assertThat(maker.output(Api.request().with("template", "pulled"))).isEqualTo("uid=77 gid=88\n");
    assertThat(maker.output(command("busybox", "sh", "-c", "echo $WORD $PWD *")))
        .isEqualTo("hi /t/kept a b\n");
    assertThat(maker.run(command("/lib/ld-musl-x86_64.so.1")).stderr()).startsWith("musl libc");
    assertThat(
            Api.problem(
                    Api.send(maker.posting(Api.python("").with("template", "pulled"))),
                    400,
                    "unknown_language")
                .get("detail")
                .asText())
        .contains("Give a command");

    Building.Outcome again = pull("http://" + registry + "/team/app:docker");
    assertThat(again.digest()).isEqualTo(digest);
    assertThat(again.log().lines().filter(line -> line.endsWith(": cached"))).hasSize(3);
    for (String file : List.of("oci:v1", "zstd.tar", "saved.tar")) {
      String other = api.newTenant("");
      Shell built =
          server.portfire(
              "template build x --json --tenant %s --from %s/%s".formatted(other, directory, file));
      assertThat(Api.parse(built.succeeded()).get("digest").asText()).as(file).isEqualTo(digest);
      assertThat(built.stderr()).as("no tenant finds another's layers").doesNotContain("cached");
      api.ask("DELETE /v1/tenants/" + other, "");
    }
    assertThat(server.portfire("template build x --from " + directory + "/oci").stderr())
        .contains("name one of its images, in from or as PATH:IMAGE: [v1, arm]");
  }

  @Test
  void aPullThatCannotWorkSaysWhy() {
    assertThat(pull(registry + "/team/app:arm").failure())
        .contains("not for linux/amd64, but for [linux/arm64]");
    assertThat(pull(registry + "/team/app:none").failure())
        .contains("the registry has no \"none\"");
    api.ask("POST /v1/tenants/" + tenant, "{'quota': {'disk_mib': 2}}");
    assertThat(pull(registry + "/team/app").failure())
        .contains("layer 1 of 3: it takes over 2 MiB");
    api.ask("PUT /v1/grants/" + tenant, "{'network': {'allow': ['*:*']}}");
    assertThat(pull(registry + "/team/app").failure()).contains("its address is private");
    api.ask("PUT /v1/grants/" + tenant, "{'allow_private': ['127.0.0.1']}");
    assertThat(pull(registry + "/team/app").failure()).contains("no network is allowed");
  }

  private static HttpServer serve(HttpHandler handler) throws IOException {
    HttpServer server =
        HttpServer.create(
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0, "/", handler);
    server.start();
    return server;
  }

  private static void reply(HttpExchange call, int status, byte[] body) throws IOException {
    try (call) {
      call.sendResponseHeaders(status, body.length == 0 ? -1 : body.length);
      call.getResponseBody().write(body);
    }
  }

  private static byte[] fromTheRegistry(HttpExchange call) throws IOException {
    HttpResponse<InputStream> response =
        Api.open(
            HttpRequest.newBuilder(URI.create("http://" + registry + call.getRequestURI()))
                .header("Accept", call.getRequestHeaders().getFirst("Accept")));
    return response.body().readAllBytes();
  }

  /** As the large registries do it: tokens from one place, and blobs from another. */
  @Test
  void tokensRedirectsAndOutagesPassAndForgeriesDoNot() throws IOException {
    List<String> seenElsewhere = new CopyOnWriteArrayList<>();
    var outages = new AtomicInteger(2);
    var forgeFrom = new AtomicInteger(1);
    HttpServer blobs =
        serve(
            call -> {
              seenElsewhere.add(String.valueOf(call.getRequestHeaders().getFirst("Authorization")));
              byte[] blob = fromTheRegistry(call);
              blob[blob.length / 2] ^= (byte) (blob.length >= forgeFrom.get() ? 1 : 0);
              reply(call, outages.decrementAndGet() >= 0 ? 503 : 200, blob);
            });
    String basic = "Basic " + Base64.getEncoder().encodeToString("me:pä:ss".getBytes(UTF_8));
    HttpServer front =
        serve(
            call -> {
              String given = call.getRequestHeaders().getFirst("Authorization");
              String target = call.getRequestURI().toString();
              if (target.equals("/token?service=it&scope=repository%3Ateam%2Fapp%3Apull")) {
                reply(
                    call, basic.equals(given) ? 200 : 401, "{\"token\": \"t0k\"}".getBytes(UTF_8));
              } else if (!"Bearer t0k".equals(given)) {
                call.getResponseHeaders()
                    .add(
                        "WWW-Authenticate",
                        "Bearer realm=\"http://127.0.0.1:%d/token\",service=\"it\""
                            .formatted(call.getLocalAddress().getPort()));
                reply(call, 401, new byte[0]);
              } else if (target.contains("/blobs/")) {
                call.getResponseHeaders()
                    .add("Location", "http://127.0.0.1:" + blobs.getAddress().getPort() + target);
                reply(call, 307, new byte[0]);
              } else {
                reply(call, 200, fromTheRegistry(call));
              }
            });
    try {
      String host = "127.0.0.1:" + front.getAddress().getPort();
      Api.Request request = Building.of("pulled").with("from", "http://" + host + "/team/app");
      assertThat(building.build(request).failure()).contains("wants credentials");
      request.with(
          "credentials", List.of(Map.of("registry", host, "username", "me", "password", "pä:ss")));
      Building.Outcome forged = building.build(request);
      assertThat(forged.log()).contains("trying again after: the server answered 503");
      assertThat(forged.failure()).contains("the configuration should have the digest");
      forgeFrom.set(100_000);
      assertThat(building.build(request).failure())
          .contains("layer 1 of 3: the layer should have the digest");
      forgeFrom.set(Integer.MAX_VALUE);
      assertThat(building.build(request).digest()).startsWith("sha256:");
      assertThat(seenElsewhere).containsOnly("null");
      assertThat(logged("pulled", "template.built", 4).toString() + server.log())
          .doesNotContain("pä:ss", "t0k");
    } finally {
      front.stop(0);
      blobs.stop(0);
    }
  }
}

package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What holds across hosts while all is well. */
@Tag("fleet")
class FleetTest extends Fleeted {
  @Test
  void aChangeHoldsOnEveryHostOnceItIsAnswered() {
    for (int round = 0; round < 5; round++) {
      JsonNode key = at(one).ask("POST /v1/keys", "{}");
      List<Api> holders =
          Stream.of(two, three)
              .map(host -> new Api(host.api.url(), key.get("key").asText()))
              .toList();
      holders.forEach(holder -> holder.get("/v1/caller"));
      at(two).ask("DELETE /v1/keys/" + key.get("id").asText(), "");
      holders.forEach(
          holder -> Api.problem(holder.call("GET /v1/caller", ""), 401, "unauthenticated"));
    }
    assertThat(at(two).run(Api.bash("true")).json().at("/limits/processes").asInt()).isEqualTo(128);
    Api.problem(at(two).call("POST /v1/sandboxes", "{'root': true}"), 403, "forbidden");
    at(one).ask("PUT /v1/limits", "{'limits': {'processes': 77}}");
    one.api.ask("PUT /v1/grants/" + tenant, "{'root': true}");
    assertThat(at(two).run(Api.bash("true")).json().at("/limits/processes").asInt()).isEqualTo(77);
    assertThat(Box.make(at(two), "'root': true").exec("id -u", "'user': 'root'").stdout())
        .isEqualTo("0\n");
    assertThat(cluster.hosts.stream().map(host -> host.api.get("/v1/receipt-key")).distinct())
        .hasSize(1);
    Api.problem(at(one).call("GET /v1/runs/a%00b", ""), 404, "not_found");
  }

  @Test
  void aSessionThatBeganOnOneHostServesAndEndsOnAll() {
    HttpResponse<String> begun =
        Api.send(at(one).to("/console/session").POST(BodyPublishers.noBody()));
    String cookie = begun.headers().firstValue("Set-Cookie").orElseThrow().split(";", 2)[0];
    String token = Api.parse(begun.body()).get("token").asText();
    BiFunction<Server, String, HttpRequest.Builder> browser =
        (host, path) ->
            host.api.anonymous(path).header("Cookie", cookie).header("Portfire-Session", token);
    assertThat(Api.send(browser.apply(two, "/v1/caller")).body()).contains(tenant);
    assertThat(Api.send(browser.apply(three, "/console/session").DELETE()).statusCode())
        .isEqualTo(200);
    Api.problem(Api.send(browser.apply(two, "/v1/caller")), 401, "unauthenticated");
  }

  @Test
  void aQuotaCountsTheVmsOfAllHosts() throws IOException {
    limit("'vms': 2");
    Box first = Box.make(at(one), "");
    try (var witness = new Witness(cluster.ownAddress(), Duration.ofSeconds(2))) {
      witness.grantTo(admin, tenant);
      List<String> queued =
          Stream.of("a", "b").map(name -> client.submit(witness.visit(name))).toList();
      cluster.hosts.stream()
          .map(host -> Api.sendLater(at(host).posting(witness.visit(host.home))))
          .toList()
          .forEach(reply -> Result.of(reply.join()).exited(0));
      queued.forEach(id -> client.await(id).exited(0));
      assertThat(witness.visits).hasSize(5);
      assertThat(witness.most).hasValue(1);
    }
    Host.eventually()
        .until(() -> at(two).call("POST /v1/sandboxes", Box.request("")).statusCode() == 201);
    Api.problem(at(three).call("POST /v1/sandboxes", Box.request("")), 429, "quota_exceeded");
    via(three, first).ask("DELETE", "");
    Box.make(at(three), "");
    assertThat(two.api.halt(tenant)).isEqualTo(2);
  }

  @Test
  void aRateIsSharedByAllHosts() {
    limit("'requests_per_second': 5");
    long began = System.nanoTime();
    int allowed = 0;
    for (int call = 0; call < 600; call++) {
      allowed +=
          at(cluster.hosts.get(call % 3)).call("GET /v1/caller", "").statusCode() == 200 ? 1 : 0;
      Undo.quietly(() -> Waits.sleep(Duration.ofMillis(25)));
    }
    double seconds = (System.nanoTime() - began) / 1e9;
    assertThat((double) allowed)
        .as("one rate, and each host's burst and last second")
        .isBetween(10.0, 5 * seconds + 3 * 15);
  }

  @Test
  void oneIdempotencyKeyRunsOnceWhicheverHostsAreAsked() {
    Api.Request request = Api.python("import os; print(os.urandom(8).hex())");
    Function<Server, CompletableFuture<HttpResponse<String>>> ask =
        host -> Api.sendLater(at(host).posting(request).header("Idempotency-Key", "once"));
    List<JsonNode> atOnce =
        cluster.hosts.stream().map(ask).toList().stream()
            .map(reply -> Result.of(reply.join()).json())
            .toList();
    assertThat(
            Stream.concat(
                    atOnce.stream(),
                    cluster.hosts.stream().map(ask).map(reply -> Result.of(reply.join()).json()))
                .distinct())
        .hasSize(1);
    assertThat(client.get("/v1/runs").get("runs")).hasSize(1);
  }

  @Test
  void anAsyncRunIsClaimedByAHostThatTakesWorkAndIsFedThroughAny() {
    try (var _ = drained(one);
        var _ = drained(two)) {
      String id = at(one).occupy();
      assertThat(three.api.count("running")).isEqualTo(1);
      assertThat(at(two).writeStdin(id, "hello", true)).isEqualTo(204);
      assertThat(at(one).await(id).stdout()).isEqualTo("hello\n");
      assertThat(
              at(two)
                  .ask("POST /v1/runs/" + at(one).occupy() + "/cancel", "")
                  .get("status")
                  .asText())
          .isEqualTo("cancelled");
      String waiting;
      try (var _ = drained(three)) {
        Api.problem(Api.send(at(one).posting(Api.bash("true"))), 503, "not_started");
        assertThat(
                at(two)
                    .ask("POST /v1/runs/" + at(one).submit(Api.bash("true")) + "/cancel", "")
                    .get("status")
                    .asText())
            .isEqualTo("cancelled");
        waiting = at(three).submit(Api.bash("echo later"));
        assertThat(at(two).get("/v1/runs/" + waiting + "?wait_ms=2500").get("status").asText())
            .isEqualTo("queued");
      }
      assertThat(at(two).await(waiting).stdout()).isEqualTo("later\n");
    }
  }

  @Test
  void anApprovalIsSeenAndAnsweredThroughOtherHosts() {
    var reply = Api.sendLater(at(one).posting(Api.bash("echo yes").with("approval", true)));
    String id = two.api.nextApproval().get("id").asText();
    assertThat(three.api.get("/v1/approvals/" + id).at("/arguments/code").asText())
        .isEqualTo("echo yes");
    Api.problem(at(two).call("POST /v1/approvals/" + id + "/approve", ""), 403, "forbidden");
    three.api.ask("POST /v1/approvals/" + id + "/approve", "");
    assertThat(Result.of(reply.join()).stdout()).isEqualTo("yes\n");
    Api.problem(two.api.call("POST /v1/approvals/" + id + "/reject", ""), 409, "already_decided");
  }

  @Test
  void aRevocationEndsItsKeysWorkOnEveryHost() {
    JsonNode key = client.ask("POST /v1/keys", "{}");
    Box box = Box.make(new Api(one.api.url(), key.get("key").asText()), "");
    String run = new Api(two.api.url(), key.get("key").asText()).occupy();
    at(three).ask("DELETE /v1/keys/" + key.get("id").asText(), "{'cancel_runs': true}");
    assertThat(via(three, box).state()).isEqualTo("dead requested");
    client.await(run).ended("cancelled");
  }

  @Test
  void aPausedSandboxResumesOnAnotherHostWithItsMemoryItsFilesAndItsVolume() {
    at(three).ask("POST /v1/volumes", "{'name': 'data', 'size_mib': 64}");
    Box box =
        Box.make(
            at(one), "'env': {'WORD': 'variable'}, 'volumes': [{'name': 'data', 'path': '/data'}]");
    int pid = via(two, box).remember("remembered");
    via(three, box).sh("echo unmistakable-file >~/note; echo unmistakable-volume >/data/note");
    Api.problem(
        at(two)
            .call(
                "POST /v1/sandboxes",
                Box.request("'volumes': [{'name': 'data', 'path': '/data'}]")),
        409,
        "volume_busy");
    via(two, box).pause();
    assertThat(cluster.objects("/lockers/")).isNotEmpty();
    assertThat(Host.attempt("grep -rl unmistakable " + cluster.directory + "/s3").stdout())
        .isEmpty();
    assertThat(two.api.ask("POST /v1/storage/rotate", "").get("rewrapped").asInt())
        .isGreaterThanOrEqualTo(3);
    try (var _ = drained(one)) {
      assertThat(via(one, box).resume().get("start").asText()).isEqualTo("restored");
      assertThat(cluster.hostOf(box)).isNotSameAs(one);
      assertThat(via(one, box).recall(pid)).isEqualTo("remembered");
      assertThat(via(one, box).sh("cat ~/note /data/note; echo $WORD; echo again >/data/note"))
          .isEqualTo("unmistakable-file\nunmistakable-volume\nvariable");
      via(one, box).ask("DELETE", "");
    }
    Box next = withVolume(one);
    assertThat(next.sh("cat /data/note"))
        .as("and not the copy that this host had")
        .isEqualTo("again");
    next.ask("DELETE", "");
    String volume = at(two).ask("DELETE /v1/volumes/data", "").get("id").asText();
    Host.eventually().until(() -> cluster.objects(volume).isEmpty());
  }

  @Test
  void aSandboxOnItsWayKeepsItsQuotaOutstaysItsRetentionAndCanGiveUpItsMemory() {
    limit("'vms': 1");
    Box box = Box.make(at(one), "'keep_paused_ms': 1000");
    box.sh("echo kept >~/note");
    String waiting = client.submit(Api.bash("true"));
    try (var _ = drained(one)) {
      try (var _ = drained(two);
          var _ = drained(three)) {
        box.await("paused drained");
        cluster.sql(
            String.class,
            "UPDATE sandboxes SET fit = 'emulated another-processor any' WHERE id = ? RETURNING id",
            box.id());
      }
      assertThat(at(two).get("/v1/runs/" + waiting + "?wait_ms=5000").get("status").asText())
          .isEqualTo("queued");
      Api.problem(Api.send(via(two, box).starting("true", "")), 503, "vm_unavailable");
      via(two, box).ask("POST /resume", "'memory': false");
    }
    assertThat(box.sh("cat ~/note")).isEqualTo("kept");
    box.ask("DELETE", "");
    client.await(waiting).exited(0);
  }

  @Test
  void runsThatWaitForApprovalsKeepNoOtherTenantsFromAHost() {
    limit("'requests_per_second': 10000");
    try (var _ = drained(two);
        var _ = drained(three)) {
      IntStream.range(0, 300).forEach(_ -> client.submit(Api.bash("true").with("approval", true)));
      Host.eventually().until(() -> one.api.count("queued") == 256);
      admin.await(admin.submit(Api.bash("true"))).exited(0);
      assertThat(one.api.count("queued")).as("half of the host's queue").isEqualTo(256);
    }
  }

  @Test
  void aFullHostPassesANewSandboxOnAndOneWithAnotherBucketDoesNotStart() {
    try (Server small =
        cluster.enrol(
            Server.seededFrom(one, Server.Rights.ROOT_HELPER), "small", cluster.ownAddress())) {
      assertThat(
              small
                  .set("S3_BUCKET", Cluster.BUCKET + "/elsewhere")
                  .withItsSettings("serve --listen 127.0.0.1:0")
                  .stderr())
          .contains("is not this fleet's bucket");
      small
          .set("S3_BUCKET", Cluster.BUCKET)
          .set("CAPACITY_MEMORY_MIB", "1000")
          .set("FLEET_LEASE_MS", Long.toString(Cluster.LEASE.toMillis()))
          .start()
          .awaitReady();
      assertThat(Box.make(at(small), "").sh("echo made")).isEqualTo("made");
      assertThat(small.keptVms()).isEmpty();
    }
  }

  @Test
  void aSandboxNeverResumesWithoutItsMemoryUnasked() {
    Box box = Box.make(at(one), "");
    box.sh("echo kept >~/note");
    box.pause();
    cluster.sql(
        String.class,
        "UPDATE sandboxes SET fit = 'emulated another-processor any' WHERE id = ? RETURNING id",
        box.id());
    assertThat(
            Api.problem(via(two, box).call("POST /resume", ""), 503, "vm_unavailable")
                .get("detail")
                .asText())
        .contains("memory: false");
    assertThat(via(two, box).ask("POST /resume", "'memory': false").get("start").asText())
        .isEqualTo("booted");
    assertThat(box.sh("cat ~/note")).isEqualTo("kept");
  }

  @Test
  void aTemplateThatIsBuiltOnceRunsEverywhereUnlessItsImageWasChanged() throws IOException {
    String upload = new Building(at(one)).upload(Map.of("word", "built\n".getBytes(UTF_8)));
    new Building(at(two))
        .build(Building.of("own", "FROM base\nCOPY word /word\n").with("context", upload))
        .digest();
    Api.Request run = Api.bash("cat /word").with("template", "own");
    assertThat(at(two).output(run)).isEqualTo("built\n");

    String object =
        "/"
            + cluster
                .objects(
                    cluster
                        .sql(String.class, "SELECT image FROM templates WHERE owner = ?", tenant)
                        .getFirst())
                .getFirst();
    String copy = cluster.directory + "/image";
    cluster.s3("GET", object, "-o " + copy).succeeded();
    Host.sh(
        "cp %1$s %1$s.bad; printf x | dd of=%1$s.bad bs=1 seek=5000000 conv=notrunc status=none"
            .formatted(copy));
    cluster.s3("PUT", object, "-T " + copy + ".bad").succeeded();
    assertThat(
            Api.problem(Api.send(at(three).posting(run)), 503, "storage_unavailable")
                .get("detail")
                .asText())
        .contains("is damaged");
    cluster.s3("PUT", object, "-T " + copy).succeeded();
    assertThat(at(three).output(run)).isEqualTo("built\n");
  }

  @Test
  void onlyAHostOfTheFleetIsLetInAtThePeersPorts() {
    String stranger = cluster.directory + "/stranger";
    Host.sh(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=host1 -keyout %1$s.key -out %1$s.crt 2>/dev/null"
            .formatted(stranger));
    for (int port : List.of(7412, 7413)) {
      for (String identity :
          List.of("", "--cert " + stranger + ".crt --key " + stranger + ".key")) {
        Shell reply =
            Host.attempt(
                "curl -sSk -m 60 %s https://%s:%d/q/health/live"
                    .formatted(identity, cluster.addressOf(one), port));
        assertThat(reply.stdout()).isEmpty();
        assertThat(reply.status()).as("%s", reply).isIn(16, 35, 52, 55, 56);
      }
    }
    Api.send(at(one).to("/v1/caller").header("Portfire-Client", "203.0.113.7"));
    Host.eventually()
        .until(() -> client.get("/v1/audit?action=call").toString().contains("/v1/caller"));
    assertThat(client.get("/v1/audit?action=call").toString()).doesNotContain("203.0.113.7");
  }

  @Test
  void theBalancerWeighsHostsByTheirRoomAndCarriesGrpc() throws IOException {
    String idle =
        Host.eventually()
            .until(
                () -> cluster.weightOf(one),
                weight -> weight.equals(cluster.weightOf(two)) && !weight.endsWith(" 100"));
    Api.Events run = at(one).stream(Api.bash("sleep 600"));
    Host.eventually()
        .until(
            () ->
                Integer.parseInt(cluster.weightOf(one).substring(3))
                    < Integer.parseInt(idle.substring(3)));
    assertThat(cluster.weightOf(two)).isEqualTo(idle);
    Box box = Box.make(at(two), "");
    try (var _ = drained(three)) {
      Host.eventually().until(() -> cluster.weightOf(three).startsWith("DRAIN"));
      for (int call = 0; call < 6; call++) {
        assertThat(
                Host.sh(
                    "grpcurl -plaintext -H 'x-api-key: %s' -d '{\"id\": \"%s\"}' %s portfire.v1.Sandboxes/GetSandbox"
                        .formatted(
                            client.key(), box.id(), client.url().substring("http://".length()))))
            .contains("running");
      }
    }
    admin.halt(tenant);
    assertThat(run.last().path("status").asText()).isEqualTo("cancelled");
  }

  @Test
  void aRollingRestartLosesNothing() throws IOException {
    at(one).ask("POST /v1/volumes", "{'name': 'data', 'size_mib': 64}");
    Box box = new Box(client, withVolume(one).id());
    int pid = box.remember("still here");
    var over = new AtomicBoolean();
    CompletableFuture<Integer> writes =
        CompletableFuture.supplyAsync(
            () -> {
              int count = 0;
              for (; !over.get(); Undo.quietly(() -> Waits.sleep(Duration.ofMillis(700)))) {
                HttpResponse<String> reply = Api.send(box.starting("echo line >>/data/lines", ""));
                assertThat(reply.statusCode()).as(reply.body()).isIn(200, 503);
                count += reply.statusCode() == 200 ? 1 : 0;
              }
              return count;
            },
            Thread::startVirtualThread);
    for (Server host : cluster.hosts) {
      Api.Events run = at(host).stream(Api.bash("sleep 4; echo done"));
      assertThat(host.withItsSettings("host drain").succeeded())
          .containsPattern(cluster.nameOf(host) + " +drained");
      assertThat(host.keptVms()).isEmpty();
      host.stop("TERM");
      run.expect("done\n");
      cluster.awaitServing(host.start());
    }
    over.set(true);
    assertThat(writes.join()).isPositive().hasToString(box.sh("wc -l </data/lines"));
    assertThat(box.recall(pid)).isEqualTo("still here");
    assertThat(client.get("/v1/audit?action=sandbox.resumed").get("entries").size())
        .isGreaterThanOrEqualTo(2);
  }
}

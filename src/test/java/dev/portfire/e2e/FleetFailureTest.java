package dev.portfire.e2e;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Ids;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Hosts die and are cut off, and the database and the bucket go away. */
@Tag("fleet")
class FleetFailureTest extends Fleeted {
  private static void pass(Duration time) {
    Undo.quietly(() -> Waits.sleep(time));
  }

  private void awaitLoss(Server host) {
    Server other = host == one ? two : one;
    Host.eventually().until(() -> cluster.stateOf(host, other).isEmpty());
  }

  private static long ticksOf(Server.Vmm vm) {
    return Long.parseLong(Host.sh("awk '{print $14 + $15}' /proc/" + vm.pid() + "/stat"));
  }

  @Test
  void aDeadHostsWorkIsLostItsQuotaIsFreedAndOnlyARetryableRunStartsAgain() throws IOException {
    limit("'vms': 3");
    try (var witness = new Witness(cluster.ownAddress(), Duration.ofSeconds(25))) {
      witness.grantTo(admin, tenant);
      Box box = Box.make(at(one), "");
      String plain;
      String retryable;
      try (var _ = drained(two);
          var _ = drained(three)) {
        plain = at(one).submit(witness.visit("plain"));
        retryable = at(one).submit(witness.visit("retryable").with("retryable", true));
        Host.eventually().until(() -> witness.present.size() == 2);
      }
      one.stop("KILL");
      Api.problem(via(two, box).call("GET", ""), 503, "vm_unavailable");
      at(two).await(plain).ended("lost");
      at(two).await(retryable).exited(0);
      assertThat(witness.visits).containsExactlyInAnyOrder("plain", "retryable", "retryable");
      assertThat(via(two, box).state()).isEqualTo("dead lost");
      Stream.of(two, three, three)
          .forEach(
              host ->
                  Host.eventually()
                      .until(
                          () ->
                              at(host).call("POST /v1/sandboxes", Box.request("")).statusCode()
                                  == 201));
      assertThat(two.api.get("/v1/audit?action=host.lost").findValuesAsText("subject"))
          .contains("host1");
    } finally {
      one.stop("KILL");
      one.start();
    }
    assertThat(one.keptVms()).as("what it had is destroyed").isEmpty();
  }

  @Test
  void aHostThatIsCutOffStopsBeforeAnotherMayWriteItsVolume() throws IOException {
    at(one).ask("POST /v1/volumes", "{'name': 'data', 'size_mib': 64}");
    Box box = withVolume(one);
    box.sh("echo saved >/data/note");
    box.pause();
    box.resume();
    assertThat(cluster.hostOf(box)).isSameAs(one);
    box.sh("echo unsaved >/data/note; sync");
    box.background("while :; do :; done");
    Server.Vmm vm = one.keptVms().getFirst();
    JsonNode key = client.ask("POST /v1/keys", "{}");
    try (var witness = new Witness(cluster.ownAddress(), Duration.ofMinutes(10))) {
      witness.grantTo(admin, tenant);
      var run = Api.sendLater(at(one).posting(witness.visit("endless")));
      Host.eventually().until(() -> witness.present.contains("endless"));
      try (var _ = cluster.cutOff(one)) {
        at(two).ask("DELETE /v1/keys/" + key.get("id").asText(), "");
        Api.problem(
            new Api(one.api.url(), key.get("key").asText()).call("GET /v1/caller", ""),
            503,
            "storage_unavailable");
        Api.problem(Api.send(at(one).posting(Api.bash("true"))), 503, "storage_unavailable");
        Host.eventually().until(() -> at(two).get("/v1/volumes/data").get("writer").isNull());
        assertThat(witness.present).as("its run had ended by then").isEmpty();
        long ticks = ticksOf(vm);
        pass(Duration.ofSeconds(2));
        assertThat(ticksOf(vm) - ticks).as("and its sandbox was stopped").isLessThan(5);
        Api.problem(run.join(), 502, "vm_lost");
        assertThat(cluster.weightOf(one)).startsWith("DRAIN");
        Box heir = withVolume(two);
        assertThat(heir.sh("cat /data/note; echo newer >/data/note")).isEqualTo("saved");
        heir.ask("DELETE", "");
      }
    }
    cluster.awaitServing(one);
    assertThat(one.remainsOf(List.of(vm))).isEmpty();
    assertThat(box.state()).isEqualTo("dead lost");
    assertThat(
            Host.eventually()
                .ignoreExceptions()
                .until(() -> withVolume(one), _ -> true)
                .sh("cat /data/note"))
        .isEqualTo("newer");
    assertThat(client.get("/v1/runs").findValuesAsText("status")).containsExactly("lost");
  }

  @Test
  void anOutageOfTheDatabaseThatOutlastsEveryLeaseLosesNoSandbox() {
    Box box = Box.make(at(one), "");
    int pid = box.remember("survived");
    cluster.postgres.crash();
    try {
      Api.problem(Api.send(at(two).posting(Api.bash("true"))), 503, "storage_unavailable");
      pass(Cluster.LEASE.plusSeconds(5));
      Api.problem(box.call("GET", ""), 503, "storage_unavailable");
      Api.problem(client.call("GET /v1/caller", ""), 503, "vm_unavailable");
      assertThat(cluster.hosts).noneMatch(Server::isReady);
    } finally {
      cluster.postgres.start();
    }
    cluster.hosts.forEach(cluster::awaitServing);
    pass(Cluster.LEASE.plusSeconds(2));
    assertThat(via(two, box).recall(pid)).isEqualTo("survived");
  }

  @Test
  void aDaemonThatIsBackInTimeKeepsItsSandboxesAndTheirVolumes() {
    at(one).ask("POST /v1/volumes", "{'name': 'data', 'size_mib': 64}");
    Box box = withVolume(one);
    int pid = box.remember("adopted");
    box.sh("echo before >/data/note");
    one.stop("TERM");
    pass(Cluster.LEASE.plusSeconds(3));
    assertThat(cluster.stateOf(one, two)).isEqualTo("silent");
    cluster.awaitServing(one.start());
    assertThat(via(two, box).recall(pid)).isEqualTo("adopted");
    via(two, box).ask("DELETE", "");
    assertThat(withVolume(three).sh("cat /data/note")).isEqualTo("before");
  }

  @Test
  void anOutageOfTheBucketRefusesWhatNeedsItAndLosesNothing() {
    at(one).ask("POST /v1/volumes", "{'name': 'data', 'size_mib': 64}");
    Box writer = withVolume(one);
    Box other = Box.make(at(two), "");
    at(two).ask("POST /v1/volumes", "{'name': 'more', 'size_mib': 64}");
    Box doomed = Box.make(at(two), "'volumes': [{'name': 'more', 'path': '/more'}]");
    writer.sh("echo written >/data/note");
    new Building(at(one)).build(Building.of("own", "FROM base\nENV A=b\n")).digest();
    String unfetched;
    cluster.stopS3();
    try {
      Api.problem(other.call("POST /pause", ""), 503, "storage_unavailable");
      assertThat(other.sh("echo alive")).isEqualTo("alive");
      assertThat(client.output(Api.bash("echo runs"))).isEqualTo("runs\n");
      try (var _ = drained(one)) {
        String id = client.submit(Api.bash("true").with("template", "own"));
        Host.eventually()
            .until(() -> (two.log() + three.log()).contains(id + " goes back to the queue"));
        unfetched = id;
        admin.await(admin.submit(Api.bash("true"))).exited(0);
      }
      Api.problem(writer.call("DELETE", ""), 503, "storage_unavailable");
      Api.problem(doomed.call("DELETE", ""), 503, "storage_unavailable");
      one.stop("TERM");
      cluster.awaitServing(one.start());
      assertThat(three.api.get("/v1/doctor").toString()).contains("the bucket portfire failed");
    } finally {
      cluster.startS3();
    }
    via(two, writer).await("dead lost");
    assertThat(withVolume(three).sh("cat /data/note")).isEqualTo("written");
    doomed.await("dead requested");
    other.pause();
    client.await(unfetched).exited(0);
  }

  /** What a client was told of one run. Without an id, it was told of none. */
  private record Told(String name, boolean retryable, int status, String id, String verdict) {}

  private Told attempt(Witness witness, String name, int kind) {
    Api.Request request = witness.visit(name).with("async", kind > 0);
    try {
      HttpResponse<String> reply =
          Api.send(client.posting(kind == 2 ? request.with("retryable", true) : request));
      JsonNode body = Api.parse(reply.body());
      return new Told(
          name,
          kind == 2,
          reply.statusCode(),
          body.path("id").asText(),
          reply.statusCode() == 200 ? body.get("status").asText() : "");
    } catch (CompletionException brokeOff) {
      return new Told(name, kind == 2, 502, "", "");
    }
  }

  @Test
  void underLoadEveryAcceptedRunEndsInOneVerdictAndTheQuotaHolds() throws IOException {
    limit("'vms': 3");
    List<Told> told = new CopyOnWriteArrayList<>();
    var over = new AtomicBoolean();
    try (var witness = new Witness(cluster.ownAddress(), Duration.ofSeconds(3))) {
      witness.grantTo(admin, tenant);
      List<CompletableFuture<Void>> clients =
          IntStream.of(0, 0, 0, 1, 2)
              .mapToObj(
                  kind ->
                      CompletableFuture.runAsync(
                          () -> {
                            for (; !over.get(); pass(Duration.ofMillis(kind == 0 ? 300 : 5000))) {
                              told.add(attempt(witness, Ids.next(), kind));
                            }
                          },
                          Thread::startVirtualThread))
              .toList();
      Consumer<Server> whenBusy =
          host ->
              Host.eventually().until(() -> !host.vms().isEmpty() && !witness.present.isEmpty());
      try {
        whenBusy.accept(two);
        two.stop("KILL");
        awaitLoss(two);
        cluster.awaitServing(two.start());
        whenBusy.accept(three);
        try (var _ = cluster.cutOff(three)) {
          awaitLoss(three);
        }
        cluster.awaitServing(three);
        whenBusy.accept(one);
        cluster.postgres.crash();
        pass(Duration.ofSeconds(2));
        cluster.postgres.start();
        cluster.hosts.forEach(
            host ->
                Host.eventually()
                    .ignoreExceptions()
                    .untilAsserted(() -> cluster.awaitServing(host)));
        whenBusy.accept(one);
        one.withItsSettings("host drain").succeeded();
        one.withItsSettings("host resume").succeeded();
      } finally {
        over.set(true);
        clients.forEach(CompletableFuture::join);
      }
      Host.eventually()
          .until(
              () ->
                  cluster
                      .sql(
                          String.class,
                          "SELECT id FROM runs WHERE ended_at IS NULL UNION SELECT content FROM"
                              + " audit_inbox")
                      .isEmpty());
      check(told, witness);
    }
  }

  private void check(List<Told> told, Witness witness) {
    Map<String, JsonNode> records =
        client
            .get("/v1/runs?limit=1000")
            .get("runs")
            .valueStream()
            .collect(toMap(run -> run.at("/metadata/name").asText(), run -> run));
    List<String> ends =
        cluster.sql(
            String.class,
            "SELECT subject || ' ' || outcome FROM audit WHERE action = 'run.ended' AND tenant = ?",
            tenant);
    assertThat(ends)
        .containsExactlyInAnyOrderElementsOf(
            records.values().stream()
                .map(run -> run.get("id").asText() + " " + run.get("status").asText())
                .toList());
    for (Told each : told) {
      int times = witness.visits.count(each.name());
      String verdict =
          records.containsKey(each.name())
              ? records.get(each.name()).get("status").asText()
              : "none";
      String what = each + " ran " + times + " times, and is recorded as " + verdict;
      assertThat(each.status()).as(what).isIn(200, 202, 429, 502, 503);
      assertThat(times)
          .as(what)
          .isLessThanOrEqualTo(
              each.status() == 429 || each.status() == 503 ? 0 : each.retryable() ? 3 : 1);
      assertThat(verdict)
          .as(what)
          .isIn(
              each.status() == 200
                  ? List.of(each.verdict())
                  : each.status() == 202
                      ? List.of("exited", "lost", "rejected")
                      : List.of("exited", "lost", "rejected", "cancelled", "none"));
      assertThat(times > 0 ? verdict : "lost").as(what).isIn("exited", "lost", "cancelled");
      assertThat(verdict.equals("exited") ? times : 1).as(what).isPositive();
    }
    assertThat(witness.most).as("at once, on all hosts").hasValue(3);
    assertThat(ends).anyMatch(end -> end.endsWith(" exited"));
    System.out.println(
        "replies: "
            + told.stream()
                .collect(Collectors.groupingBy(Told::status, TreeMap::new, Collectors.counting()))
            + ", verdicts: "
            + ends.stream()
                .collect(
                    Collectors.groupingBy(
                        end -> end.substring(21), TreeMap::new, Collectors.counting())));
  }
}

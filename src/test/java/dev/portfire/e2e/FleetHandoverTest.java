package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Work that is on its way to a host, or from one to another. */
@Tag("fleet")
class FleetHandoverTest extends Fleeted {
  private static Undo allDrained() {
    var undo = new Undo();
    cluster.hosts.forEach(host -> undo.own(drained(host)));
    return undo;
  }

  private static boolean isClaimed(String run) {
    return cluster.sql(Boolean.class, "SELECT owner > '' FROM runs WHERE id = ?", run).getFirst();
  }

  @Test
  void aRunThatWaitsKeepsItsVersionThoughTheTagMoves() {
    var building = new Building(at(one));
    String first = building.build(Building.of("own", "FROM base\nENV WORD=first\n")).digest();
    String second = building.build(Building.of("own", "FROM base\nENV WORD=second\n")).digest();
    String waiting;
    try (var _ = allDrained()) {
      waiting = at(two).submit(Api.bash("echo $WORD").with("template", "own"));
      cluster.sql(
          String.class,
          "UPDATE template_tags SET digest = ? WHERE owner = ? RETURNING tag",
          first,
          tenant);
    }
    Result result = at(two).await(waiting);
    assertThat(result.stdout()).isEqualTo("second\n");
    assertThat(result.json().get("template_digest").asText()).isEqualTo(second);
  }

  @Test
  void aHostWithoutItsBucketHoldsUpNeitherASandboxNorTheRunsThatNeedNone() {
    Box box = Box.make(at(one), "");
    int pid = box.remember("arrived");
    new Building(at(one)).build(Building.of("own", "FROM base\nENV A=b\n")).digest();
    String unfetched;
    try (var _ = cluster.keepFromBucket(two);
        var leaving = new Undo()) {
      try (var _ = drained(three)) {
        leaving.own(drained(one));
        unfetched = client.submit(Api.bash("true").with("template", "own"));
        client.await(client.submit(Api.bash("true"))).exited(0);
        assertThat(client.get("/v1/runs/" + unfetched).get("status").asText()).isEqualTo("queued");
        Host.eventually().until(() -> two.log().contains("taking in sandboxes"));
        assertThat(cluster.hostOf(box)).isSameAs(two);
      }
      Host.eventually().until(() -> !three.keptVms().isEmpty());
      assertThat(box.recall(pid)).isEqualTo("arrived");
      client.await(unfetched).exited(0);
    }
  }

  @Test
  void aWriteToARunThatIsGivenBackFollowsIt() {
    try (Server small =
        cluster.enrol(
            Server.seededFrom(one, Server.Rights.ROOT_HELPER), "small", cluster.ownAddress())) {
      small
          .set("CAPACITY_MEMORY_MIB", "900")
          .set("FLEET_LEASE_MS", Long.toString(Cluster.LEASE.toMillis()))
          .start()
          .awaitReady();
      String first;
      String second;
      CompletableFuture<Integer> write;
      try (var _ = allDrained()) {
        first = at(small).occupy();
        second = at(small).submit(Api.bash("cat").with("stdin_open", true));
        cluster.sql(
            String.class,
            "UPDATE runs SET created_at = created_at - 31000 WHERE id = ? RETURNING id",
            second);
        Host.eventually().until(() -> isClaimed(second));
        write =
            CompletableFuture.supplyAsync(
                () -> at(small).writeStdin(second, "followed", true), Thread::startVirtualThread);
        Host.eventually().during(Duration.ofSeconds(2)).until(() -> !write.isDone());
        small.api.ask("POST /v1/hosts/small/drain", "");
        Host.eventually().until(() -> !isClaimed(second));
      }
      assertThat(write.join()).isEqualTo(204);
      assertThat(at(two).await(second).stdout()).isEqualTo("followed");
      at(small).writeStdin(first, "", true);
      at(two).await(first).exited(0);
    }
  }

  @Test
  void aHaltAtAnotherHostEndsTheCopiesOfAForkThatIsUnderWay() {
    Box box = Box.make(at(one), "'env': {'A': 'b'}");
    CompletableFuture<HttpResponse<String>> fork;
    CompletableFuture<Integer> halt;
    try (var _ = cluster.stallBucket(one)) { // the first copy's variables wait for it
      fork =
          CompletableFuture.supplyAsync(
              () -> box.call("POST /fork", "'count': 2"), Thread::startVirtualThread);
      Host.eventually().during(Duration.ofSeconds(1)).until(() -> !fork.isDone());
      halt = CompletableFuture.supplyAsync(() -> two.api.halt(tenant), Thread::startVirtualThread);
      Host.eventually()
          .until(
              () ->
                  cluster
                      .sql(
                          String.class,
                          "SELECT name FROM leases JOIN notices ON heard >= seq WHERE topic = 'halt"
                              + " tenant' AND subject = ?",
                          tenant)
                      .contains("host1"));
    }
    assertThat(halt.join()).isEqualTo(1);
    assertThat(fork.join().statusCode()).isIn(200, 201);
    Host.eventually()
        .untilAsserted(
            () -> assertThat(client.get("/v1/sandboxes?state=dead").get("sandboxes")).hasSize(3));
  }

  @Test
  void aHaltEndsASandboxThatIsLeavingItsHost() {
    Box box = Box.make(at(one), "");
    try (var _ = drained(one)) {
      Host.eventually()
          .pollInterval(Duration.ofMillis(10))
          .until(
              () ->
                  cluster
                      .sql(
                          Boolean.class,
                          "SELECT moving OR name <> 'host1' FROM sandboxes JOIN leases ON leases.id"
                              + " = lease WHERE sandboxes.id = ?",
                          box.id())
                      .getFirst());
      at(two).ask("POST /v1/tenants/" + tenant + "/halt", "{}");
      assertThat(via(three, box).state()).isEqualTo("dead requested");
    }
  }

  @Test
  void clientsThatHangUpBreakNoOtherCallThatIsPassedOn() {
    limit("'requests_per_second': 10000");
    Box box = via(two, Box.make(at(one), ""));
    int pid = box.background("seq 30000");
    Callable<Boolean> hasty =
        () -> {
          for (int call = 0; call < 150; call++) {
            try (Api.Events events = box.follow(pid, call * 1000L)) {
              assertThat(events.next().get("type").asText()).isEqualTo("stdout");
            }
            assertThat(box.state()).isEqualTo("running");
          }
          return true;
        };
    assertThat(Stream.generate(() -> Waits.start(hasty)).limit(4).toList())
        .allSatisfy(each -> assertThat(each.get()).isTrue());
  }
}

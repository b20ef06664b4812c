package dev.portfire.run;

import static dev.portfire.Fixture.refusal;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.Fixture;
import dev.portfire.fleet.Fleet;
import dev.portfire.fleet.Member;
import dev.portfire.model.Waits;
import dev.portfire.tenant.ApiKey;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Holdings;
import dev.portfire.tenant.Tenant;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Simulated hosts on a real database. */
@Tag("postgres")
class RosterTest {
  private static final Duration LEASE = Duration.ofSeconds(30);

  @TempDir Path homes;
  private SimulatedHost one;
  private SimulatedHost two;

  @BeforeEach
  void join() throws IOException {
    one = new SimulatedHost(homes, "one", Fixture.postgresOf(homes), LEASE);
    two = new SimulatedHost(homes, "two", Fixture.postgresOf(homes), LEASE);
    one.core.tenant("{'name': 'a', 'quota': {'vms': 3}}");
    two.core.tenant("{'name': 'b', 'quota': {'memory_mib': 600}}");
  }

  @AfterEach
  void leave() {
    two.close();
    one.close();
  }

  private static void eventually(Callable<Boolean> condition) {
    org.awaitility.Awaitility.await().atMost(Duration.ofMinutes(2)).until(condition);
  }

  private void evict(SimulatedHost host) {
    String old = host.fleet.lease();
    one.core.store.change("DELETE FROM leases WHERE id = ?", old);
    eventually(() -> !host.fleet.lease().equals(old) && host.fleet.isFresh());
    one.roster.bury();
    one.holdings.bury();
  }

  private <T> List<T> race(int times, Function<SimulatedHost, Optional<T>> attempt) {
    return IntStream.range(0, times)
        .mapToObj(
            index ->
                CompletableFuture.supplyAsync(
                    () -> attempt.apply(index % 2 == 0 ? one : two), Thread::startVirtualThread))
        .toList()
        .stream()
        .flatMap(each -> each.join().stream())
        .toList();
  }

  @Test
  void hostsThatRaceGetNoMoreThanTheQuota() throws IOException {
    List<Closeable> held = race(20, host -> host.hold("a"));
    assertThat(held).hasSize(3);
    assertThat(race(20, host -> host.hold("b"))).hasSize(2);
    held.getFirst().close();
    held.getFirst().close();
    assertThat(race(20, host -> host.hold("a"))).hasSize(1);
  }

  @Test
  void eachWaitingRunIsClaimedOnce() {
    List<RunResult.Header> waiting =
        IntStream.range(0, 10).mapToObj(_ -> one.enqueue("a", false)).toList();
    List<RunResult.Header> claimed = new ArrayList<>();
    eventually(
        () -> {
          claimed.addAll(race(10, SimulatedHost::claim));
          return !one.roster.hasWaiting();
        });
    assertThat(claimed).containsExactlyInAnyOrderElementsOf(waiting);
  }

  @Test
  void tenantsTakeTurnsAndOneWithoutQuotaHoldsUpNoOther() {
    Stream.of("a", "a", "a", "b", "b").forEach(tenant -> one.enqueue(tenant, false));
    var order = new StringBuilder();
    for (int turn = 0; turn < 4; turn++) {
      RunResult.Header run = two.claim().orElseThrow();
      two.carryOut(run, true);
      order.append(run.tenant());
    }
    assertThat(order).matches("abab|baba");
    assertThat(race(3, host -> host.hold("a"))).hasSize(3);
    RunResult.Header other = one.enqueue("b", false);
    assertThat(two.claim()).contains(other);
    assertThat(two.claim()).isEmpty();
  }

  @Test
  void aHostClaimsOnlyWhatItHasRoomAndIsolationFor() {
    one.enqueue("a", false);
    assertThat(two.roster.claim(List.of("microvm"), 495, 496, List.of())).isEmpty();
    assertThat(two.roster.claim(List.of("gvisor"), 496, 496, List.of())).isEmpty();
    assertThat(two.roster.claim(List.of("gvisor", "microvm"), 496, 496, List.of())).isPresent();
  }

  @Test
  void aLargeRunThatHasBeenOvertakenForLongGoesToAHostThatCanMakeRoom() {
    one.enqueue("a", false);
    one.core.store.change("UPDATE runs SET created_at = created_at - 31000");
    assertThat(two.roster.claim(List.of("microvm"), 100, 495, List.of())).isEmpty();
    assertThat(two.roster.claim(List.of("microvm"), 100, 496, List.of())).isPresent();
  }

  @Test
  void aRunThatEntersWhileTheLastIsClaimedIsNotForgotten() {
    var entered =
        Waits.start(() -> Stream.generate(() -> one.enqueue("a", false)).limit(60).toList());
    List<RunResult.Header> claimed = new ArrayList<>();
    while (!entered.isDone() || two.roster.hasWaiting()) {
      two.claim().ifPresent(claimed::add);
    }
    assertThat(claimed).containsExactlyInAnyOrderElementsOf(entered.resultNow());
  }

  @Test
  void aClaimTakesItsTenantsTurnThoughItsRunNeverStarts() {
    Stream.of("a", "a", "b", "b").forEach(tenant -> one.enqueue(tenant, false));
    assertThat(Stream.generate(() -> two.claim().orElseThrow().tenant()).limit(2))
        .containsExactlyInAnyOrder("a", "b");
  }

  @Test
  void callsThatWaitForARunHearOfItsClaim() {
    RunRow row = one.ledger.find(one.enqueue("a", false).id()).orElseThrow();
    List<Future<Boolean>> calls =
        Stream.generate(
                () ->
                    Waits.start(
                        () -> {
                          one.roster.awaitChange(row, Duration.ofDays(1));
                          return !one.ledger.find(row.run().id()).orElseThrow().owner().isEmpty();
                        }))
            .limit(50)
            .toList();
    org.awaitility.Awaitility.await()
        .during(Duration.ofMillis(500))
        .until(() -> calls.stream().noneMatch(Future::isDone));
    assertThat(two.claim()).isPresent();
    eventually(() -> calls.stream().allMatch(Future::isDone));
    assertThat(calls).allMatch(Future::resultNow);
  }

  @Test
  void aCopyOfAHomeDoesNotGetItsLease(@TempDir Path copy) throws IOException {
    Path file = Files.copy(homes.resolve("one/lease"), copy.resolve("lease"));
    var clone = new Member("one", "127.0.0.2", 7412, "", List.of(), LEASE);
    assertThatThrownBy(() -> new Fleet(two.core.store, clone, file))
        .hasMessageContaining("another host of the fleet is named one");
    assertThat(file).hasContent(one.fleet.lease());
  }

  @Test
  void aTenantsQueueIsBounded() {
    IntStream.range(0, 100).forEach(_ -> one.enqueue("a", false));
    assertThat(refusal(() -> two.enqueue("a", false))).startsWith("queue_full");
    two.enqueue("b", false);
  }

  @Test
  void aLostHostsRunsGetOneVerdictEachWhateverItDoesLater() {
    RunResult.Header waiting = two.accept("a", "");
    RunResult.Header unconfirmed = two.accept("a", ", 'async': true");
    RunResult.Header running = two.accept("a", "");
    two.start(running);
    RunResult.Header claimed = one.enqueue("a", false);
    assertThat(two.claim()).contains(claimed);

    evict(two);
    assertThat(Stream.of(waiting, unconfirmed, running, claimed).map(one::statusOf))
        .containsExactly("rejected", "rejected", "lost", "queued");
    assertThat(one.claim()).contains(claimed);
    assertThat(refusal(() -> two.start(claimed))).startsWith("not_started");
    assertThat(refusal(() -> two.start(waiting))).startsWith("not_started");
    assertThat(two.end(running)).isEqualTo(RunResult.Status.LOST);
    assertThat(one.statusOf(running)).isEqualTo("lost");
  }

  @ParameterizedTest
  @CsvSource({"false, 1", "true, 3"})
  void onlyARetryableRunStartsAgainAndOnlyTwice(boolean retryable, int times) {
    RunResult.Header run = one.enqueue("a", retryable);
    int starts = 0;
    for (; two.claim().isPresent(); starts++) {
      two.start(run);
      evict(two);
      two.roster.done(run.id());
    }
    assertThat(starts + " " + one.statusOf(run)).isEqualTo(times + " lost");
  }

  @Test
  void aHaltReachesTheRunsOfAHostThatDoesNotHearOfIt() {
    RunResult.Header running = one.enqueue("a", true);
    assertThat(two.claim()).contains(running);
    two.start(running);
    RunResult.Header claimed = one.enqueue("a", false);
    assertThat(two.claim()).contains(claimed);
    RunResult.Header spared = one.enqueue("b", false);

    one.roster.cancelWaitingOfTenant("a");
    assertThat(refusal(() -> two.start(claimed))).startsWith("not_started");
    evict(two);
    assertThat(Stream.of(running, claimed, spared).map(one::statusOf))
        .containsExactly("lost", "cancelled", "queued");
  }

  @Test
  void aRunThatAHostCannotTakeUpHoldsUpNoneBehindIt() throws IOException {
    RunResult.Header first = one.enqueue("a", false);
    assertThat(two.claim()).contains(first);
    RunResult.Header second = one.enqueue("a", false);
    two.roster.putOff(first.id());
    two.roster.reconcile();
    assertThat(two.claim()).contains(second);
    RunResult.Header third = one.enqueue("a", false);
    Waits.sleep(Duration.ofSeconds(5));
    assertThat(two.claim()).as("though the first is due again").contains(third);
    assertThat(two.claim()).contains(first);
  }

  @Test
  void whatAFailureLeftUnderALiveLeaseIsRemoved() {
    RunResult.Header forgotten = two.accept("a", "");
    RunResult.Header own = two.accept("a", "");
    assertThat(two.hold("b")).isPresent();
    assertThat(new Holdings(two.fleet).take("b", 256, null)).isPresent();
    assertThat(one.hold("b")).isEmpty();
    two.roster.disown(forgotten.id());
    eventually(() -> one.statusOf(forgotten).equals("rejected") && one.hold("b").isPresent());
    assertThat(one.hold("b")).isEmpty();
    assertThat(one.statusOf(own)).isEqualTo("queued");
  }

  @Test
  void aRotationThatHasNotHeardOfARevocationDoesNotUndoIt() {
    ApiKey key = one.core.keys.create(Caller.ADMIN, Fixture.json("{}", ApiKey.KeyRequest.class));
    one.core.store.change("UPDATE api_keys SET revoked_at = 1");
    assertThat(
            refusal(() -> two.core.keys.rotate(Caller.ADMIN, new ApiKey.Rotation(key.id(), null))))
        .contains("another host changed that key");
    one.core.store.change("UPDATE tenants SET deleted_at = 1 WHERE name = 'a'");
    assertThat(
            refusal(
                () ->
                    two.core.tenants.update(
                        Caller.ADMIN, new Tenant.TenantRequest("a", null, true))))
        .contains("another host changed that tenant");
  }

  @Test
  void twoHostsCannotHaveOneName(@TempDir Path elsewhere) {
    var twin = new Member("one", "127.0.0.1", 7412, "", List.of(), LEASE);
    assertThatThrownBy(() -> new Fleet(two.core.store, twin, elsewhere.resolve("lease")))
        .hasMessageContaining("portfire.fleet.name");
  }
}

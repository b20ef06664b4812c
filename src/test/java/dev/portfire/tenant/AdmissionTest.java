package dev.portfire.tenant;

import static dev.portfire.Fixture.refusal;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Rate;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class AdmissionTest {
  private static final Load SMALL = new Load(1, 100, 1, 10);

  private final ByteBudget budget = new ByteBudget(8 << 20);
  private Tenant.Quota quota = Tenant.Quota.HIGHEST;
  private long freeMib = 9999;
  private long now;

  private static Admission.Demand demand(Load load, long quotaMib) {
    return new Admission.Demand(load, quotaMib, Duration.ofSeconds(30));
  }

  private Admission admission(int slots, int queue) {
    return new Admission(
        new Load(slots, 1000, 100, 200),
        queue,
        name -> Optional.of(new Tenant(name, quota, false, Instant.EPOCH)),
        budget,
        () -> freeMib,
        () -> now);
  }

  @Test
  void eachResourceBoundsRunsAndALargeOneGetsItsTurn() {
    for (Load large :
        List.of(new Load(1, 950, 1, 1), new Load(1, 1, 100, 1), new Load(1, 1, 1, 400))) {
      Admission admission = admission(3, 9);
      Admission.Ticket first = admission.enter("a", demand(SMALL, 1));
      Admission.Ticket second = admission.enter("b", demand(large, 1));
      Admission.Ticket third = admission.enter("a", demand(SMALL, 1));
      assertThat(admission.counts()).isEqualTo(new Admission.Counts(1, 2));
      first.close();
      first.close();
      assertThat(List.of(second.isAdmitted(), third.isAdmitted())).containsExactly(true, false);
      second.close();
      assertThat(admission.load()).isEqualTo(SMALL);
    }
  }

  @Test
  void onlyRunsThatCannotDelayALargeOneOvertakeIt() {
    Admission admission = admission(9, 9);
    admission.enter("sleeper", new Admission.Demand(SMALL, 1, Duration.ofHours(1)));
    admission.enter("large", demand(new Load(1, 1, 1, 400), 1));
    assertThat(admission.enter("small", demand(SMALL, 1)).isAdmitted()).isTrue();
    now += Duration.ofMinutes(59).plusSeconds(31).toNanos();
    assertThat(admission.enter("small", demand(SMALL, 1)).isAdmitted()).isFalse();
  }

  @Test
  void aLargeRunThatWaitsForOtherProgramsMemoryHoldsNobodyBack() {
    freeMib = 500;
    Admission admission = admission(9, 9);
    assertThat(admission.enter("large", demand(new Load(1, 900, 1, 1), 1)).isAdmitted()).isFalse();
    assertThat(admission.enter("small", demand(SMALL, 1)).isAdmitted()).isTrue();
  }

  /** The flood's runs take so long each, and end one after another. */
  @Property(seed = "1", tries = 100)
  void behindAFloodALargeRunWaitsOnlyForTheSlotsThatItNeeds(
      @ForAll @IntRange(min = 1, max = 10) int slots,
      @ForAll @IntRange(min = 1, max = 30) int seconds) {
    Admission admission = admission(10, 99);
    List<Admission.Ticket> flood = new ArrayList<>();
    long gap = Duration.ofSeconds(seconds).toNanos() / 10;
    for (int i = 0; i < 40; i++, now += i < 10 ? gap : 0) {
      flood.add(admission.enter("flood", demand(SMALL, 1)));
    }
    Admission.Ticket large = admission.enter("victim", demand(new Load(1, 100L * slots, 1, 1), 1));
    for (Admission.Ticket ended : flood.subList(0, slots)) {
      assertThat(large.isAdmitted()).isFalse();
      now += gap;
      ended.close();
    }
    assertThat(large.isAdmitted()).isTrue();
  }

  @Test
  void oneLargeCallFitsBesideOtherTenantsSmallOnes() {
    budget.open("a").grow(1000);
    budget.open("b").grow(99 << 20);
    assertThat(refusal(() -> budget.open("c").grow(99 << 20))).startsWith("queue_full");
  }

  @Test
  void oneLargeReplyLeavesTheOthersRoom() {
    ByteBudget.Share large = budget.open("a");
    large.force(99 << 20);
    budget.open("b").grow(1 << 20);
    budget.open("b").grow(1 << 20);
    assertThat(refusal(() -> budget.open("b").grow(1 << 20))).startsWith("queue_full");
    large.close();
    budget.open("b").grow(2 << 20);
  }

  @Test
  void onceStoppedItAdmitsNothing() {
    Admission admission = admission(1, 9);
    Admission.Ticket first = admission.enter("a", demand(SMALL, 1));
    Admission.Ticket second = admission.enter("a", demand(SMALL, 1));
    admission.stop();
    first.close();
    assertThat(second.withdraw()).isTrue();
  }

  @Test
  void whatCouldNeverFitIsRefusedAtOnce() {
    assertThat(refusal(() -> admission(3, 9).enter("a", demand(new Load(1, 1001, 1, 1), 1))))
        .startsWith("limit_over_ceiling limits.memory_mib");
  }

  @Test
  void memoryThatOtherProgramsTookIsWaitedFor() throws InterruptedException {
    freeMib = 99;
    Admission admission = admission(3, 9);
    Admission.Ticket impatient = admission.enter("a", demand(SMALL, 1));
    Admission.Ticket patient = admission.enter("a", demand(SMALL, 1));
    assertThat(refusal(() -> impatient.awaitTurn(Duration.ofMillis(1))))
        .startsWith("queue_timeout");
    freeMib = 100;
    assertThat(patient.awaitTurn(Duration.ofMinutes(1))).isTrue();
  }

  /** However the flood's runs end, and however many of the victim's are under way. */
  @Property(seed = "1", tries = 200)
  void behindAFloodATenantWaitsOneTurnover(@ForAll long seed) {
    var random = new Random(seed);
    Admission admission = admission(4, 20);
    List<Admission.Ticket> all = new ArrayList<>();
    for (int round = 0; round < 20; round++) {
      assertThat(
              refusal(
                  () -> {
                    while (true) {
                      all.add(admission.enter("flood", demand(SMALL, 1)));
                    }
                  }))
          .startsWith("queue_full");
      Admission.Ticket victim = admission.enter("victim", demand(SMALL, 1));
      List<Admission.Ticket> running = all.stream().filter(Admission.Ticket::isAdmitted).toList();
      running.get(random.nextInt(running.size())).close();
      assertThat(victim.isAdmitted()).isTrue();
      victim.close();
    }
  }

  @Test
  void aTenantAtItsQuotaHoldsUpNobodyElse() {
    quota = new Tenant.Quota(2, 300, 1, 1, Map.of());
    Admission admission = admission(9, 9);
    Stream.of(100, 100, 100).forEach(mib -> admission.enter("many", demand(SMALL, mib)));
    Stream.of(200, 200).forEach(mib -> admission.enter("large", demand(SMALL, mib)));
    admission.enter("other", demand(SMALL, 100));
    assertThat(Stream.of("many", "large", "other").map(admission::counts))
        .containsExactly(
            new Admission.Counts(2, 1), new Admission.Counts(1, 1), new Admission.Counts(1, 0));
  }

  @Test
  void theQueueIsBoundedOverAllTenants() {
    Admission admission = admission(1, 3);
    Stream.of("a", "b", "c", "d").forEach(tenant -> admission.enter(tenant, demand(SMALL, 1)));
    assertThat(refusal(() -> admission.enter("e", demand(SMALL, 1)))).startsWith("queue_full");
    assertThat(admission.counts()).isEqualTo(new Admission.Counts(1, 3));
  }

  @Test
  void aTenantsBytesAndUnreadRepliesHoldUpOnlyItself() {
    budget.open("a").grow(3 << 20);
    assertThat(refusal(() -> budget.open("a").grow(2 << 20))).startsWith("queue_full");
    budget.open("b").grow(2 << 20);
    budget.open("a").force(99 << 20);
    budget.open("c").grow(1000);
    Admission admission = admission(9, 9);
    assertThat(
            Stream.of("a", "c")
                .map(tenant -> admission.enter(tenant, demand(SMALL, 1)).isAdmitted()))
        .containsExactly(false, true);
  }

  @Test
  void aRateAllowsTwoSecondsWorthAtOnce() {
    var nanos = new AtomicLong();
    var rate = new Rate(nanos::get);
    assertThat(IntStream.range(0, 99).filter(_ -> rate.allows(10))).hasSize(20);
    nanos.set(500_000_000);
    assertThat(IntStream.range(0, 99).filter(_ -> rate.allows(10))).hasSize(5);
  }

  private static Reservation lasting(long memoryMib, long stagingMib) {
    return new Reservation(memoryMib, 1, memoryMib, stagingMib);
  }

  @Test
  void sandboxesShareOneStageAndLeaveRoomForARun() throws IOException {
    Admission admission = admission(9, 9);
    Closeable first = admission.reserve("a", lasting(60, 100), false);
    var _ = admission.reserve("b", lasting(60, 100), false);
    assertThat(admission.load().memoryMib()).isEqualTo(220);
    assertThat(refusal(() -> admission.reserve("c", lasting(60, 100), false)))
        .startsWith("no_room");
    assertThat(admission.enter("c", demand(new Load(1, 768, 1, 1), 1)).isAdmitted()).isTrue();
    first.close();
    first.close();
    assertThat(admission.load().memoryMib()).isEqualTo(768 + 160);
  }

  @Test
  void sandboxesAndRunsShareATenantsQuotaAndWhatIsThereAlreadyIsNeverRefused() throws IOException {
    quota = new Tenant.Quota(1, 300, 1, 1, Map.of());
    Admission admission = admission(9, 9);
    Closeable sandbox = admission.reserve("a", lasting(10, 0), false);
    assertThat(refusal(() -> admission.reserve("a", lasting(10, 0), false)))
        .startsWith("quota_exceeded");
    Admission.Ticket run = admission.enter("a", demand(SMALL, 1));
    admission.reserve("a", lasting(9999, 0), true).close();
    assertThat(run.isAdmitted()).isFalse();
    sandbox.close();
    assertThat(run.isAdmitted()).isTrue();
  }
}

package dev.portfire.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.Fixture;
import dev.portfire.audit.Checkpoints;
import dev.portfire.fleet.Fleet;
import dev.portfire.fleet.Member;
import dev.portfire.model.Chore;
import dev.portfire.model.Ids;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Undo;
import dev.portfire.pool.Start;
import dev.portfire.store.Postgres;
import dev.portfire.store.PostgresAddress;
import dev.portfire.store.Store;
import dev.portfire.template.Language;
import dev.portfire.template.Template;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.Holdings;
import dev.portfire.tenant.LimitPolicy;
import dev.portfire.tenant.Load;
import dev.portfire.tenant.Tenant;
import dev.portfire.vmm.Owner;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A host of a fleet with no VMs and no API. All that it does to the database is the product's own
 * code: its lease, its tenants and keys, its audit log, and each step of a run.
 */
final class SimulatedHost implements Closeable {
  private static final LimitPolicy POLICY =
      new LimitPolicy(Limits.of(Limit::builtInDefault), Limits.of(Limit::builtInCeiling));
  private static final Template BASE =
      new Template("base", Path.of("k"), Path.of("i"), Path.of("r"), List.of(Language.values()));
  private static final List<String> LEVELS = List.of("microvm");
  private static final Admission.Demand DEMAND =
      new Admission.Demand(new Load(1, 496, 0, 50), 256, Duration.ofSeconds(30));

  final Fixture core;
  final Fleet fleet;
  final Ledger ledger;
  final Roster roster;
  final Holdings holdings;

  private final Undo parts = new Undo();

  /** Its home is beside the others', whose audit key it takes. */
  SimulatedHost(Path homes, String name, PostgresAddress database, Duration lease)
      throws IOException {
    Path home = Files.createDirectories(homes.resolve(name));
    var keys = new Checkpoints(homes.resolve("audit"));
    keys.makeKeys();
    for (String file : Checkpoints.KEYS) {
      Files.copy(
          keys.directory().resolve(file),
          Files.createDirectories(home.resolve("audit")).resolve(file),
          StandardCopyOption.REPLACE_EXISTING);
    }
    new Checkpoints(home.resolve("audit")).beginAsWitness(Instant.now());
    Store store = parts.own(Postgres.open(database, 3));
    fleet =
        new Fleet(
            store,
            new Member(name, "127.0.0.1", 7412, "simulated", List.of(), lease),
            home.resolve("lease"));
    core = new Fixture(home, store);
    core.now = Instant.now();
    parts.own(core.audit);
    parts.own(fleet);
    ledger = new Ledger(store, core.audit, parts.own(new Owner(home)), InstantSource.system());
    roster = new Roster(fleet, ledger, core.audit, 100);
    holdings = new Holdings(fleet);
    fleet.enlist(roster);
    fleet.enlist(holdings);
    core.audit.linkWhen(fleet::isSenior);
    fleet.serve(LEVELS, () -> new Member.Report(true, false, 65_536, 32_768, 0, 0));
    org.awaitility.Awaitility.await()
        .pollDelay(Duration.ZERO)
        .atMost(Duration.ofMinutes(1))
        .until(fleet::isFresh);
  }

  /** What a daemon does each second or so, whether it has work or not. */
  void keepUp() {
    core.audit.keepUp(Duration.ofDays(365));
    parts.own(Chore.every(Duration.ofSeconds(1), "sharing rates", core.tenants::shareRates));
    parts.own(Chore.every(Duration.ofSeconds(1), "claiming", this::runWhatWaits));
  }

  void runWhatWaits() {
    for (Optional<RunResult.Header> run = claim(); run.isPresent(); run = claim()) {
      carryOut(run.get(), true);
    }
  }

  private Tenant.Quota quotaOf(String tenant) {
    return core.tenants.find(tenant).orElseThrow().quota();
  }

  RunResult.Header accept(String tenant, String fields) {
    RunRequest request = Fixture.json("{'code': 'print(1)'" + fields + "}", RunRequest.class);
    Plan plan = Plan.of(request, BASE, POLICY);
    var run =
        new RunResult.Header(
            Ids.next(),
            tenant,
            "admin",
            ledger.now().truncatedTo(ChronoUnit.MILLIS),
            Map.of(),
            plan.stored());
    roster.accept(run, plan, request, null, quotaOf(tenant));
    return run;
  }

  RunResult.Header enqueue(String tenant, boolean retryable) {
    roster.requirePlace(tenant);
    RunResult.Header run = accept(tenant, ", 'async': true");
    roster.offer(run, Isolation.MICROVM, DEMAND, retryable);
    return run;
  }

  Optional<RunResult.Header> claim() {
    return roster.claim(LEVELS, 32_768, 32_768, List.of()).map(row -> row.run().header());
  }

  Optional<Closeable> hold(String tenant) {
    return holdings.take(tenant, DEMAND.quotaMib(), quotaOf(tenant));
  }

  void start(RunResult.Header run) {
    ledger.start(run, run.stored(), quotaOf(run.tenant()), roster.leaseOf(run.id()));
  }

  /** Returns what its client would be told. */
  RunResult.Status end(RunResult.Header run) {
    var result =
        new RunResult(
            run.id(),
            RunResult.Status.EXITED,
            0,
            null,
            "1\n",
            "",
            null,
            null,
            false,
            false,
            List.of(),
            false,
            List.of(),
            List.of(),
            new RunResult.Usage(10, 7L, 1L),
            Isolation.MICROVM,
            Start.WARM,
            Map.of(),
            run.tenant(),
            run.keyId(),
            run.createdAt(),
            ledger.now(),
            run.stored(),
            null);
    RunResult.Status told = roster.conclude(result, 256, run.stored()).status();
    roster.done(run.id());
    return told;
  }

  void carryOut(RunResult.Header run, boolean wasQueued) {
    if (wasQueued) {
      var _ = Stored.load(core.store, run.id(), RunRequest.class, _ -> {}).orElseThrow();
    }
    try (var held = new Undo()) {
      held.own(hold(run.tenant()).orElseThrow());
      start(run);
      assertThat(end(run)).isEqualTo(RunResult.Status.EXITED);
    }
  }

  String statusOf(RunResult.Header run) {
    return ledger.find(run.id()).orElseThrow().run().status().word();
  }

  @Override
  public void close() {
    parts.close();
  }
}

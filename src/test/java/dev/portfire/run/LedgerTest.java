package dev.portfire.run;

import static dev.portfire.Fixture.json;
import static dev.portfire.Fixture.refusal;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.Fixture;
import dev.portfire.OnBothDatabases;
import dev.portfire.model.Ids;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.pool.Start;
import dev.portfire.template.Language;
import dev.portfire.template.Template;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.LimitPolicy;
import dev.portfire.tenant.Tenant;
import dev.portfire.vmm.Owner;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@OnBothDatabases
class LedgerTest {
  @org.junit.jupiter.params.Parameter Fixture.Database kind;

  private static final LimitPolicy POLICY =
      new LimitPolicy(Limits.of(Limit::builtInDefault), Limits.of(Limit::builtInCeiling));
  private static final Template BASE =
      new Template("base", Path.of("k"), Path.of("i"), Path.of("r"), List.of(Language.values()));

  @TempDir Path home;
  private Fixture core;
  private Owner owner;
  private Ledger ledger;
  private Tenant tenant;

  @BeforeEach
  void open() throws IOException {
    core = new Fixture(home, kind);
    owner = new Owner(home);
    ledger = new Ledger(core.store, core.audit, owner, core.clock);
    tenant = core.tenant("{'name': 'a', 'quota': {'stored_mib': 1}}");
  }

  @AfterEach
  void close() throws IOException {
    owner.close();
    core.close();
  }

  private RunResult.Header accept(String text) {
    RunRequest request = json(text, RunRequest.class);
    Plan plan = Plan.of(request, BASE, POLICY);
    var run = new RunResult.Header(Ids.next(), "a", "k", core.now, plan.metadata(), plan.stored());
    ledger.accept(run, plan, request, new Ledger.Claim(run.id(), "digest"), tenant.quota());
    return run;
  }

  private RunResult end(RunResult.Header run, String stdout) {
    var result =
        new RunResult(
            run.id(),
            RunResult.Status.EXITED,
            0,
            null,
            stdout,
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
            Isolation.MICROVM_UNJAILED,
            Start.WARM,
            run.metadata(),
            "a",
            "k",
            run.createdAt(),
            core.now,
            run.stored(),
            null);
    ledger.end(result, 256, false);
    return result;
  }

  private List<String> listed(String query) {
    return json(query, RunQuery.class).ask(core.store, "a").runs().stream()
        .map(RunResult::id)
        .toList();
  }

  @Test
  void afterACrashEachRunSaysWhatBecameOfIt() throws IOException {
    String waiting = accept("{'code': '', 'async': true}").id();
    String waitedFor = accept("{'code': ''}").id();
    RunResult.Header running = accept("{'code': '', 'async': true}");
    String started = running.id();
    ledger.start(running, true, tenant.quota());
    List<RunResult> ended = new ArrayList<>();
    assertThat(ledger.recover(ended::add)).as("their owner lives").isEmpty();
    core.sql("UPDATE runs SET owner = 'gone'");
    assertThat(ledger.recover(ended::add))
        .singleElement()
        .extracting(row -> row.run().id())
        .isEqualTo(waiting);
    assertThat(ended).extracting(RunResult::id).containsExactlyInAnyOrder(waitedFor, started);
    assertThat(
            Stream.of(waiting, waitedFor, started)
                .map(
                    id ->
                        ledger.find(id).orElseThrow().run().status().word()
                            + " "
                            + ledger.findClaim("a", id).isPresent()))
        .containsExactly("queued true", "rejected false", "lost true");
  }

  @Test
  void anEndThatCannotBeWrittenIsKeptAndStopsNewRuns() {
    RunResult.Header run = accept("{'code': '', 'store': true}");
    core.sql("ALTER TABLE usage_minutes RENAME TO away");
    RunResult result = end(run, "é\0");
    assertThat(refusal(() -> accept("{'code': ''}"))).startsWith("storage_unavailable");
    core.sql("ALTER TABLE away RENAME TO usage_minutes");
    ledger.saveUnsaved();
    assertThat(Stored.load(core.store, run.id(), RunResult.class, _ -> {})).contains(result);
    assertThat(ledger.find(run.id()).orElseThrow().run()).isEqualTo(result.summary());
  }

  @Test
  void expiryFreesTheQuotaAndKeepsUsageAndWhatIsUnfinished() {
    String large =
        "{'code': '', 'store': true, 'stdin_base64': '"
            + Base64.getEncoder().encodeToString(Ids.randomBytes(700_000))
            + "'}";
    RunResult.Header old = accept(large);
    end(old, "");
    String unfinished = accept("{'code': '', 'metadata': {'a': 'b'}}").id();
    core.pass(Duration.ofHours(23));
    ledger.expire(Duration.ofDays(1));
    assertThat(refusal(() -> accept(large))).startsWith("quota_exceeded");
    core.pass(Duration.ofHours(2));
    ledger.expire(Duration.ofDays(1));
    assertThat(listed("{}")).containsExactly(unfinished);
    assertThat(Stored.load(core.store, old.id(), RunRequest.class, _ -> {})).isEmpty();
    accept(large);
    assertThat(usage("{}")).containsExactly(new Metering.TenantUsage("a", 1, 10, 7, 2560));
  }

  @Test
  void resultsThatFillTheQuotaStopWhatWaitsUntilOneIsDeleted() {
    RunResult.Header waiting = accept("{'code': '', 'async': true}");
    RunResult large =
        end(
            accept("{'code': '', 'async': true}"),
            Base64.getEncoder().encodeToString(Ids.randomBytes(2 << 20)));
    assertThat(refusal(() -> ledger.start(waiting, true, tenant.quota())))
        .startsWith("quota_exceeded");
    ledger.delete(Caller.ADMIN, large);
    ledger.start(waiting, true, tenant.quota());
    assertThat(listed("{}")).containsExactly(waiting.id());
  }

  private List<Metering.TenantUsage> usage(String query) {
    return Metering.report(core.store, json(query, Metering.UsageQuery.class), null).tenants();
  }

  @Test
  void adjacentRangesOfUsageAddUp() {
    for (int run = 0; run < 6; run++) {
      end(accept("{'code': ''}"), "");
      core.pass(Duration.ofSeconds(30));
    }
    assertThat(
            Stream.of("to", "from")
                .map(bound -> usage("{'" + bound + "': '2030-01-01T00:01:45Z'}").getFirst().runs()))
        .containsExactly(2L, 4L);
  }

  @Test
  void pagesMissNothingThoughRunsShareAMillisecond() {
    List<String> all = IntStream.range(0, 7).mapToObj(_ -> accept("{'code': ''}").id()).toList();
    List<String> seen = new ArrayList<>();
    String cursor = null;
    do {
      RunQuery.RunPage page =
          new RunQuery(null, null, null, null, null, null, 3L, cursor).ask(core.store, "a");
      page.runs().forEach(run -> seen.add(run.id()));
      cursor = page.nextCursor();
    } while (cursor != null);
    assertThat(seen).containsExactlyInAnyOrderElementsOf(all);
  }

  @Test
  void metadataMatchesWholePairsAndIsOnlyText() {
    String plain = accept("{'code': '', 'metadata': {'job': '%', 'z': '\\u2028\\r'}}").id();
    accept("{'code': '', 'metadata': {'job': '%1', 'x': '\\n{\\'job\\':\\'%\\'}\\n', 'JOB': '%'}}");
    assertThat(listed("{'metadata': {'job': '%'}}")).containsExactly(plain);
    assertThat(listed("{'metadata': {'job': '%', 'z': ''}}")).isEmpty();
    assertThat(ledger.find(plain).orElseThrow().run().metadata())
        .isEqualTo(Map.of("job", "%", "z", "\u2028\r"));
  }

  @Test
  void recentOutputIsKeptForAnHourAndTheLargestTenantMakesRoom() {
    var recent = new Recent(core.clock);
    List<Run> runs =
        Stream.of("small", "large", "large", "large")
            .map(
                name ->
                    new Run(
                        new RunResult.Header(Ids.next(), name, "k", core.now, Map.of(), false),
                        false))
            .toList();
    runs.forEach(run -> recent.add(run, run.header().tenant().equals("large") ? 40 << 20 : 1000));
    core.pass(Duration.ofMinutes(59));
    assertThat(runs.stream().map(run -> recent.find(run.id()).isPresent()))
        .containsExactly(true, false, true, true);
    core.pass(Duration.ofMinutes(2));
    assertThat(recent.find(runs.getLast().id())).isEmpty();
  }

  @Test
  void aRecordFromBeforeTheGateHasNoDenials() {
    RunResult.Header run = accept("{'code': ''}");
    RunResult result = end(run, "");
    String fields = ",\"denied\":[],\"denied_truncated\":false";
    assertThat(
            core.store.change(
                "UPDATE runs SET outcome = replace(outcome, ?, '') WHERE instr(outcome, ?) > 0",
                fields,
                fields))
        .isEqualTo(1);
    assertThat(ledger.find(run.id()).orElseThrow().run()).isEqualTo(result.summary());
  }
}

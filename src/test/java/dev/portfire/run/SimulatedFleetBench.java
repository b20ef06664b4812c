package dev.portfire.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.TestPostgres;
import dev.portfire.model.Chore;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.store.PostgresAddress;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jdbi.v3.core.Handle;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The database's work for each run, with 10 and with 100 {@linkplain SimulatedHost simulated
 * hosts}. Each host has a tenant of its own and begins a run a second, every other one async.
 */
@Tag("fleet-bench")
class SimulatedFleetBench {
  private static final Duration WARM_UP = Duration.ofSeconds(10);
  private static final Duration MEASURED = Duration.ofSeconds(30);

  /** The runs, and then what they cost. */
  private static final String WORK =
      """
      SELECT (SELECT sum(runs) FROM usage_minutes), sum(calls), sum(rows), sum(shared_blks_hit + shared_blks_read),
        pg_current_wal_insert_lsn() - '0/0' FROM pg_stat_statements
      """;

  @TempDir Path homes;

  @Test
  void fromTenHostsToAHundred() throws IOException {
    System.out.println(
        "simulated hosts  runs  statements  rows  buffers  WAL bytes  CPU ms  (all for one run)");
    for (int count : List.of(10, 100)) {
      try (var postgres =
          new TestPostgres(
              List.of(),
              "127.0.0.1",
              TestPostgres.freePort(),
              "-c",
              "max_connections=500",
              "-c",
              "shared_preload_libraries=pg_stat_statements")) {
        measure(count, postgres);
      }
    }
  }

  private void measure(int count, TestPostgres postgres) throws IOException {
    String url = postgres.newDatabase();
    try (var parts = new Undo();
        Handle observer = TestPostgres.connect(url)) {
      List<SimulatedHost> hosts = new ArrayList<>();
      for (int index = 0; index < count; index++) {
        hosts.add(
            parts.own(
                new SimulatedHost(
                    homes.resolve("of" + count),
                    "host" + index,
                    new PostgresAddress(url, null),
                    Duration.ofSeconds(30))));
        hosts.getFirst().core.tenant("{'name': 'host" + index + "'}");
      }
      observer.execute("CREATE EXTENSION pg_stat_statements");
      for (SimulatedHost host : hosts) {
        Waits.sleep(Duration.ofMillis(2000 / count));
        host.keepUp();
        parts.own(Chore.every(Duration.ofSeconds(2), "running", () -> runTwo(host)));
      }
      Waits.sleep(WARM_UP);
      double[] before = workSoFar(observer, postgres);
      Waits.sleep(MEASURED);
      double[] after = workSoFar(observer, postgres);
      double runs = after[0] - before[0];
      assertThat(runs).isPositive();
      java.util.function.IntToDoubleFunction each = at -> (after[at] - before[at]) / runs;
      System.out.printf(
          Locale.ROOT,
          "%15d %5.0f %11.1f %5.1f %8.0f %10.0f %7.2f%n",
          count,
          runs,
          each.applyAsDouble(1),
          each.applyAsDouble(2),
          each.applyAsDouble(3),
          each.applyAsDouble(4),
          each.applyAsDouble(5));
    }
  }

  private static void runTwo(SimulatedHost host) {
    var caller = new Caller(host.fleet.name(), "admin", Set.of(Scope.RUN), null);
    for (int call = 0; call < 2; call++) {
      host.core.tenants.charge(caller, false);
      host.core.audit.note(
          caller.did("call", caller.tenant(), "POST /v1/runs", Map.of("peer", "127.0.0.1")));
    }
    host.carryOut(host.accept(caller.tenant(), ""), false);
    host.enqueue(caller.tenant(), false);
    host.runWhatWaits();
  }

  private static double[] workSoFar(Handle observer, TestPostgres postgres) {
    return observer
        .select(WORK)
        .map(
            (row, _) ->
                new double[] {
                  row.getDouble(1),
                  row.getDouble(2),
                  row.getDouble(3),
                  row.getDouble(4),
                  row.getDouble(5),
                  postgres.cpuMs()
                })
        .one();
  }
}

package dev.portfire.daemon;

import static java.util.Objects.requireNonNull;

import dev.portfire.api.Visit;
import dev.portfire.audit.Audit;
import dev.portfire.gate.Denial;
import dev.portfire.gate.Gate;
import dev.portfire.gate.Tally;
import dev.portfire.model.Limit;
import dev.portfire.model.Word;
import dev.portfire.pool.Start;
import dev.portfire.run.Report;
import dev.portfire.run.RunResult;
import dev.portfire.run.Timeline;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.Caller;
import dev.portfire.watch.Response;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.system.FileDescriptorMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/** The daemon in Prometheus's terms. No label comes from a client, so their number is fixed. */
final class Metrics {
  static final String MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8";

  private static final Duration[] BUCKETS =
      LongStream.of(
              1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000)
          .mapToObj(Duration::ofMillis)
          .toArray(Duration[]::new);

  private static final Map<String, String> COUNTERS =
      Map.of(
          "runs",
          "Runs that ended",
          "starts",
          "Where runs' VMs came from",
          "limits.hit",
          "Limits that programs ran into",
          "calls",
          "Calls that need a key");

  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
  private final Map<Timeline.Phase, Timer> phases = new EnumMap<>(Timeline.Phase.class);

  Metrics(Engine engine, Optional<Tls> tls) {
    for (Timeline.Phase phase : Timeline.Phase.values()) {
      phases.put(
          phase,
          Timer.builder("portfire.run.phase")
              .description("Where runs spend their time")
              .tag("phase", phase.word())
              .serviceLevelObjectives(BUCKETS)
              .register(registry));
    }
    // From zero, or a first increase would go unseen.
    EnumSet.complementOf(EnumSet.of(RunResult.Status.QUEUED, RunResult.Status.RUNNING))
        .forEach(status -> count("runs", "status", status, 0));
    EnumSet.allOf(Start.class).forEach(start -> count("starts", "start", start, 0));
    EnumSet.allOf(Limit.class).forEach(limit -> count("limits.hit", "limit", limit, 0));

    Admission admission = engine.admission();
    Audit audit = engine.core().audit();
    gauge("ready", "1 while runs are taken", () -> engine.obstacle().isEmpty() ? 1 : 0);
    gauge("pool.size", "Warm VMs wanted", () -> engine.runs().status(Caller.ADMIN).size());
    gauge("pool.warm", "Warm VMs at hand", () -> engine.runs().status(Caller.ADMIN).warm());
    gauge("running", "Runs under way", () -> admission.counts().running());
    gauge("sandboxes.running", "Sandboxes that have a VM", engine.sandboxes()::running);
    gauge("sandboxes.warm", "Warm VMs at hand for sandboxes", engine.sandboxes()::warm);
    gauge("queued", "Runs that wait", () -> admission.counts().queued());
    gauge("capacity.runs", "Runs that may be under way", () -> admission.capacity().runs());
    gauge(
        "capacity.memory.bytes",
        "Memory for runs' VMs",
        () -> admission.capacity().memoryMib() << 20);
    gauge(
        "reserved.memory.bytes",
        "Memory reserved by runs and sandboxes",
        () -> admission.load().memoryMib() << 20);
    gauge("disk.free.bytes", "Free space in the home", engine.headroom()::diskBytes);
    gauge(
        "audit.contradicted",
        "1 once the audit log has disagreed with a checkpoint",
        () -> audit.isContradicted() ? 1 : 0);
    FunctionCounter.builder("portfire.audit.unlisted", audit, Audit::unlisted)
        .description("Calls that the audit log only counts")
        .register(registry);
    tls.ifPresent(
        certificate ->
            gauge(
                "tls.expiry.timestamp.seconds",
                "When the certificate expires",
                () -> certificate.expiry().getEpochSecond()));
    engine
        .membership()
        .map(Membership::fleet)
        .ifPresent(
            fleet -> {
              gauge(
                  "fleet.fenced",
                  "1 while this host has stopped its work for want of a lease",
                  () -> fleet.isFenced() ? 1 : 0);
              gauge(
                  "fleet.draining",
                  "1 while this host is being drained",
                  () -> fleet.isDraining() ? 1 : 0);
            });
    watch(engine.runs().gate());
    new JvmMemoryMetrics().bindTo(registry);
    new FileDescriptorMetrics().bindTo(registry);
  }

  private void watch(Gate gate) {
    for (Denial.Kind kind : Denial.Kind.values()) {
      for (boolean allowed : List.of(true, false)) {
        FunctionCounter.builder(
                "portfire.gate.decisions", gate, _ -> gate.tally().decisions(kind, allowed))
            .description("What the gate let through or refused")
            .tags("kind", kind.word(), "outcome", allowed ? "allowed" : "denied")
            .register(registry);
      }
    }
    FunctionCounter.builder("portfire.gate.sent.bytes", gate.tally(), Tally::sentBytes)
        .description("From programs to servers")
        .register(registry);
    FunctionCounter.builder("portfire.gate.received.bytes", gate.tally(), Tally::receivedBytes)
        .description("From servers to programs")
        .register(registry);
    for (Response response : Response.values()) {
      FunctionCounter.builder("portfire.anomalies", gate, _ -> gate.watchers().anomalies(response))
          .description("Anomalies, by what was done about them")
          .tags("response", response.word())
          .register(registry);
    }
    gauge("approvals.pending", "Approvals that wait for an answer", gate.approvals()::waiting);
  }

  private void gauge(String name, String description, Supplier<Number> value) {
    Gauge.builder("portfire." + name, value).description(description).register(registry);
  }

  private void count(String name, String label, Word value, int more) {
    counter(name, label, value.word()).increment(more);
  }

  private Counter counter(String name, String... labels) {
    return Counter.builder("portfire." + name)
        .description(COUNTERS.get(name))
        .tags(labels)
        .register(registry);
  }

  void ended(Report report) {
    RunResult run = report.run();
    count("runs", "status", run.status(), 1);
    if (run.start() != null) {
      count("starts", "start", run.start(), 1);
    }
    run.limitsHit().forEach(limit -> count("limits.hit", "limit", limit, 1));
    report
        .timeline()
        .stretches()
        .forEach(stretch -> requireNonNull(phases.get(stretch.phase())).record(stretch.took()));
  }

  void ended(Visit.Ended call) {
    counter("calls", "operation", call.operation(), "outcome", call.outcome()).increment();
  }

  String scrape() {
    return registry.scrape();
  }
}

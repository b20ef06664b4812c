package dev.portfire.e2b;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.tenant.Caller;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** Metrics. A sample is taken when they are asked for, so an idle guest is never woken. */
final class Meters {
  private static final int KEPT = 60;
  private static final int MAX_SANDBOXES = 1000;
  private static final Duration APART = Duration.ofSeconds(5);

  private record Reading(Instant at, double cpuPercent, SandboxInfo.SandboxUsage usage) {}

  private final Sandboxes sandboxes;
  private final Cache<String, Deque<Reading>> readings =
      CacheBuilder.newBuilder()
          .maximumSize(MAX_SANDBOXES)
          .expireAfterAccess(Duration.ofHours(1))
          .build();

  Meters(Sandboxes sandboxes) {
    this.sandboxes = sandboxes;
  }

  List<Endpoint> endpoints() {
    return List.of(Endpoint.control("GetSandboxMetrics", "GET /sandboxes/*/metrics", this::show));
  }

  private void show(Call call) throws IOException {
    Asked query = call.query();
    long start = query.number("start", 0, 0, Long.MAX_VALUE);
    long end = query.number("end", Long.MAX_VALUE, 0, Long.MAX_VALUE);
    query.done();
    SandboxInfo sandbox = Control.living(sandboxes.get(call.caller(), call.id()));
    call.send(
        200,
        read(call.caller(), sandbox).stream()
            .filter(
                each -> each.at().getEpochSecond() >= start && each.at().getEpochSecond() <= end)
            .map(each -> viewOf(each, sandbox))
            .toList());
  }

  private List<Reading> read(Caller caller, SandboxInfo sandbox) {
    Deque<Reading> kept = readings.asMap().computeIfAbsent(sandbox.id(), _ -> new ArrayDeque<>());
    synchronized (kept) {
      Reading last = kept.peekLast();
      Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
      if (sandbox.state() == SandboxInfo.SandboxState.RUNNING
          && (last == null || now.isAfter(last.at().plus(APART)))) {
        SandboxInfo.SandboxUsage usage = sandboxes.usage(caller, sandbox.id());
        long wallMs =
            Math.max(
                1,
                Duration.between(last == null ? sandbox.createdAt() : last.at(), now).toMillis());
        double share =
            (usage.cpuMs() - (last == null ? 0 : last.usage().cpuMs())) / (double) wallMs;
        kept.add(new Reading(now, Math.clamp(100 * share / Views.coresOf(sandbox), 0, 100), usage));
      }
      if (kept.size() > KEPT) {
        kept.removeFirst();
      }
      return List.copyOf(kept);
    }
  }

  private static ObjectNode viewOf(Reading reading, SandboxInfo sandbox) {
    SandboxInfo.SandboxUsage usage = reading.usage();
    return Call.object()
        .put("timestamp", reading.at().toString())
        .put("timestampUnix", reading.at().getEpochSecond())
        .put("cpuCount", Views.coresOf(sandbox))
        .put("cpuUsedPct", reading.cpuPercent())
        .put("memUsed", usage.memoryBytes())
        .put("memTotal", sandbox.limits().memoryMib() << 20)
        .put("memCache", usage.cacheBytes())
        .put("diskUsed", usage.diskBytes())
        .put("diskTotal", usage.diskBytes() + usage.freeDiskBytes());
  }
}

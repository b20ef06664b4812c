package dev.portfire.watch;

import dev.portfire.channel.Sample;
import dev.portfire.model.Limit;
import dev.portfire.model.Refusal;
import dev.portfire.profile.Answer;
import dev.portfire.profile.Linux;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Folds one task's samples into its denials, its trace and its conduct, and scores that. */
final class Observer {
  private static final long WINDOW_MS = 60_000;
  private static final int WINDOWS_BETWEEN_ALARMS = 10;
  private static final String UNUSUAL = "unusual";

  /** Python writes these unasked, and does without. */
  private static final Pattern BYTECODE_CACHE =
      Pattern.compile(".*/__pycache__(/[^/]+\\.pyc\\.\\d+)?");

  /** The causes are the names of the rules that it broke, and {@code unusual}. */
  record Judgement(Anomaly anomaly, Set<String> causes) {}

  private final Watcher.Task task;
  private final Outside outside;
  private final Memory memory;
  private final @Nullable Tracer tracer;
  private final Rules rules;
  private final long began = System.nanoTime();
  private Conduct conduct = new Conduct();
  private long window;
  private long starts;
  private @Nullable Duration lastCpu;
  private boolean brokeARule;
  private boolean wasUnusual;
  private boolean closed;

  Observer(Watcher.Task task, boolean tracing, Outside outside, Memory memory) {
    this.task = task;
    this.outside = outside;
    this.memory = memory;
    tracer = tracing ? new Tracer(outside) : null;
    rules = new Rules(task.cpuPercent());
  }

  private String baselineName() {
    return task.template().split("[:@]", 2)[0] + (task.lasting() ? " sandboxes" : " runs");
  }

  synchronized void countStart() {
    starts++;
  }

  /** Changes when what was reported may be reported again. */
  synchronized long era() {
    return window / WINDOWS_BETWEEN_ALARMS;
  }

  synchronized void absorb(Sample sample) {
    long nowMs = (System.nanoTime() - began) / 1_000_000;
    if (closed) {
      return;
    }
    if (task.lasting() && nowMs / WINDOW_MS > window) {
      learn();
      window = nowMs / WINDOW_MS;
      conduct = new Conduct();
      starts = 0;
      brokeARule = false;
    }
    long calls = conduct.calls();
    long denials = denials();
    sample.sightings().stream()
        .sorted(Comparator.comparingLong(Sample.Sighting::firstNanos))
        .forEach(this::absorb);
    conduct.passed(outside.traffic());
    long cpuMs = lastCpu == null ? 0 : Math.max(0, sample.cpu().minus(lastCpu).toMillis());
    lastCpu = sample.cpu().isZero() && !task.lasting() ? null : sample.cpu();
    conduct.add(Feature.CPU_MS, cpuMs);
    conduct.set(
        Feature.MEMORY_MIB, Math.max(conduct.get(Feature.MEMORY_MIB), sample.memoryBytes() >> 20));
    rules.add(new Rules.Stretch(nowMs, cpuMs, conduct.calls() - calls, denials() - denials));
    if (tracer != null && tracer.hasNews()) {
      task.news().accept(tracer.takeNews());
    }
  }

  private long denials() {
    return conduct.get(Feature.DENIALS) + conduct.get(Feature.BLOCKED);
  }

  private void absorb(Sample.Sighting seen) {
    int call = seen.detail() & Linux.FOREIGN;
    switch (seen.kind()) {
      case COUNTED -> {
        conduct.count(seen.detail(), seen.count());
        if (tracer != null && seen.detail() == Conduct.DROPPED) {
          tracer.drop(seen.count());
        }
      }
      case BLOCKED -> {
        conduct.blocked(call, seen.count());
        outside.blockedCall(
            Linux.nameOfCall(call), Answer.Source.of(seen.detail() >>> 16).reason(), seen.count());
      }
      case REFUSED_PATH -> {
        String path = Deed.stringAt(seen.text().array(), 0);
        if (BYTECODE_CACHE.matcher(path).matches()) {
          conduct.add(Feature.FORBIDDEN, -seen.count());
        } else {
          conduct.add(Feature.BLOCKED, seen.count());
          outside.blockedPath(
              path, "the rules on paths forbid this " + Linux.nameOfCall(call), seen.count());
        }
        trace(Deed.ofFailure(call, Linux.error("EACCES")), seen);
      }
      case CONNECTION -> {
        Optional<Deed> deed = Deed.ofConnection(seen, outside);
        deed.filter(each -> !each.manner().equals("unix"))
            .ifPresent(each -> conduct.tried(each.target()));
        deed.ifPresent(each -> trace(each, seen));
      }
      case PROGRAM -> trace(Deed.ofProgram(seen, outside), seen);
      case OPENED -> trace(Deed.ofFile(seen, outside), seen);
      case FAILURE -> trace(Deed.ofFailure(call, seen.detail() >>> 16), seen);
    }
  }

  private void trace(Deed deed, Sample.Sighting seen) {
    if (tracer != null) {
      tracer.add(deed, seen.count());
    }
  }

  /** With the figures that only a run's end gives. */
  synchronized void settle(long cpuMs, long peakMemoryBytes, Set<Limit> limitsHit) {
    conduct.set(
        Feature.LIMITS,
        Stream.of(Limit.MEMORY_MIB, Limit.PROCESSES, Limit.TMP_MIB)
            .filter(limitsHit::contains)
            .count());
    conduct.passed(outside.traffic());
    conduct.set(Feature.CPU_MS, Math.max(cpuMs, conduct.get(Feature.CPU_MS)));
    conduct.set(
        Feature.MEMORY_MIB, Math.max(peakMemoryBytes >> 20, conduct.get(Feature.MEMORY_MIB)));
  }

  synchronized Judgement judge() {
    Map<String, String> broken = rules.broken(conduct, starts);
    Anomaly learnt = baseline().judge(conduct);
    Set<String> causes = new HashSet<>(broken.keySet());
    if (learnt.flagged()) {
      causes.add(UNUSUAL);
    }
    wasUnusual = learnt.flagged();
    brokeARule |= !broken.isEmpty();
    List<String> reasons =
        Stream.concat(broken.values().stream(), learnt.reasons().stream()).toList();
    return new Judgement(
        broken.isEmpty()
            ? learnt
            : new Anomaly(100, true, reasons, null, false, learnt.comparedWith()),
        causes);
  }

  /** A run that is over must not lose its result to the database. The rules hold without one. */
  private Baseline baseline() {
    try {
      return memory.baseline(task.tenant(), baselineName());
    } catch (Refusal unavailable) {
      return new Baseline();
    }
  }

  /** Neither from a rule's breach, nor from an idle minute. */
  private void learn() {
    try {
      if (!brokeARule && conduct.calls() > 0) {
        memory.learn(task.tenant(), baselineName(), conduct, wasUnusual);
      }
    } catch (Refusal unavailable) {
      // There will be other tasks to learn from.
    }
  }

  synchronized @Nullable Trace trace() {
    return tracer == null ? null : tracer.whole();
  }

  synchronized void close(boolean isWorthLearning) {
    if (!closed && isWorthLearning) {
      learn();
    }
    if (!closed && tracer != null) {
      tracer.close();
    }
    closed = true;
  }
}

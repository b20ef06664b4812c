package dev.portfire.watch;

import com.google.common.collect.Comparators;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * What is normal for one tenant on one template. A task's score is its distance to its k-th nearest
 * neighbour among the last tasks, on a scale of logarithms. Only doing more than a neighbour
 * counts.
 */
final class Baseline {
  private static final int KEPT = 500;
  private static final int LEAST = 50;
  private static final int NEIGHBOURS = 3;
  private static final int KEPT_HOSTS = 500;
  private static final int HOSTS_PER_TASK = 20;

  /** The distance that is flagged: for one feature alone, over four times the neighbour's. */
  private static final double FAR = 0.63;

  /** Of the tasks that are flagged, only one in so many is learnt from. */
  private static final int DOUBT = 5;

  private static final List<Feature> FEATURES = List.of(Feature.values());

  /** As it is stored. The names are those of each task's columns. */
  record Stored(List<String> features, List<long[]> tasks, List<String> hosts) {}

  private static final class Task {
    final long[] amounts;
    final float[] magnitudes = new float[FEATURES.size()];

    Task(long[] amounts) {
      this.amounts = amounts;
      for (int feature = 0; feature < magnitudes.length; feature++) {
        magnitudes[feature] = FEATURES.get(feature).magnitude(amounts[feature]);
      }
    }

    double excess(Task other, int feature) {
      return Math.max(0, magnitudes[feature] - other.magnitudes[feature]);
    }

    double distance(Task other) {
      double sum = 0;
      for (int feature = 0; feature < FEATURES.size(); feature++) {
        sum += excess(other, feature) * excess(other, feature);
      }
      return Math.sqrt(sum);
    }
  }

  private record Neighbour(Task task, double distance) {}

  private final List<Task> tasks = new ArrayList<>();
  private final SequencedSet<String> hosts = new LinkedHashSet<>();
  private long doubted;

  Baseline() {}

  /** One with other features than today's is learnt again. */
  Baseline(Stored stored) {
    if (stored.features().equals(names())) {
      stored.tasks().forEach(amounts -> tasks.add(new Task(amounts)));
      hosts.addAll(stored.hosts());
    }
  }

  private static List<String> names() {
    return FEATURES.stream().map(Feature::word).toList();
  }

  synchronized Stored stored() {
    return new Stored(
        names(), tasks.stream().map(task -> task.amounts).toList(), List.copyOf(hosts));
  }

  private Task taskOf(Conduct conduct) {
    conduct.set(Feature.NEW_HOSTS, conduct.hosts().filter(host -> !hosts.contains(host)).count());
    return new Task(conduct.amounts());
  }

  synchronized void learn(Conduct conduct, boolean wasFlagged) {
    if (wasFlagged && ++doubted % DOUBT != 0) {
      return;
    }
    tasks.add(taskOf(conduct));
    conduct.hosts().limit(HOSTS_PER_TASK).forEach(hosts::addLast);
    if (tasks.size() > KEPT) {
      tasks.removeFirst();
    }
    while (hosts.size() > KEPT_HOSTS) {
      hosts.removeFirst();
    }
  }

  synchronized Anomaly judge(Conduct conduct) {
    if (tasks.size() < LEAST) {
      return new Anomaly(0, false, List.of(), null, false, 0);
    }
    Task task = taskOf(conduct);
    Neighbour near =
        tasks.stream()
            .map(other -> new Neighbour(other, task.distance(other)))
            .collect(Comparators.least(NEIGHBOURS, Comparator.comparingDouble(Neighbour::distance)))
            .getLast();
    long score = Math.min(100, (long) (Anomaly.THRESHOLD * near.distance() / FAR));
    boolean flagged = score >= Anomaly.THRESHOLD;
    return new Anomaly(
        score,
        flagged,
        flagged ? reasons(task, near.task()).toList() : List.of(),
        null,
        false,
        tasks.size());
  }

  /** The features that make most of the distance. */
  private static Stream<String> reasons(Task task, Task near) {
    List<Integer> ranked =
        IntStream.range(0, FEATURES.size())
            .boxed()
            .sorted(Comparator.comparingDouble(at -> -task.excess(near, at)))
            .toList();
    return ranked.stream()
        .limit(3)
        .filter(at -> 2 * task.excess(near, at) >= task.excess(near, ranked.getFirst()))
        .map(at -> FEATURES.get(at).describe(task.amounts[at], near.amounts[at]));
  }
}

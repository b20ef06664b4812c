package dev.portfire.run;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.store.Store;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * Watches the rows of runs that are not on this host. However many calls wait, it asks once for
 * all.
 */
final class Outlook {
  private static final Duration EVERY = Duration.ofMillis(100);

  private record Seen(String id, String owner, String status) {}

  private final Store store;

  /** The monitor guards all three. */
  private final Multiset<Seen> waiters = HashMultiset.create();

  private final Map<Seen, CountDownLatch> changes = new HashMap<>();
  private boolean looking;

  Outlook(Store store) {
    this.store = store;
  }

  void awaitChange(RunRow row, Duration limit) throws InterruptedException {
    var seen = new Seen(row.run().id(), row.owner(), row.run().status().word());
    try {
      var _ = enter(seen).await(limit.toNanos(), TimeUnit.NANOSECONDS);
    } finally {
      leave(seen);
    }
  }

  private synchronized CountDownLatch enter(Seen seen) {
    waiters.add(seen);
    if (!looking) {
      looking = true;
      Thread.startVirtualThread(this::look);
    }
    return changes.computeIfAbsent(seen, _ -> new CountDownLatch(1));
  }

  private synchronized void leave(Seen seen) {
    if (waiters.remove(seen, 1) == 1) {
      changes.remove(seen);
    }
  }

  private synchronized Set<Seen> watched() {
    looking = !changes.isEmpty();
    return new HashSet<>(changes.keySet());
  }

  private synchronized void wake(Seen seen) {
    Optional.ofNullable(changes.remove(seen)).ifPresent(CountDownLatch::countDown);
  }

  private void look() {
    for (Set<Seen> watched = watched(); !watched.isEmpty(); watched = watched()) {
      Undo.quietly(() -> Waits.sleep(EVERY));
      String ids = watched.stream().map(Seen::id).collect(joining(","));
      try {
        store
            .read(
                database ->
                    database
                        .select(
                            "SELECT id, owner, status FROM runs WHERE id = ANY (string_to_array(?,"
                                + " ','))",
                            ids)
                        .map(
                            (row, _) ->
                                new Seen(row.getString(1), row.getString(2), row.getString(3)))
                        .list())
            .forEach(watched::remove);
      } catch (Refusal unreachable) {
        // Each that waits finds that out for itself.
      }
      watched.forEach(this::wake);
    }
  }
}

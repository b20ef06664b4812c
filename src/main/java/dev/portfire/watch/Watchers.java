package dev.portfire.watch;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import dev.portfire.store.Store;
import java.nio.file.Path;
import java.time.InstantSource;

/** What all tasks' watchers share. */
public final class Watchers {
  private final Memory memory;
  private final Receipts receipts;
  private final Multiset<Response> responses = ConcurrentHashMultiset.create();

  public Watchers(Store store, Path receiptKey, InstantSource clock) {
    memory = new Memory(store, clock);
    receipts = new Receipts(receiptKey);
  }

  public Watcher open(Watcher.Task task, Measures measures, Outside outside) {
    return new Watcher(
        task,
        measures,
        outside,
        new Responder(task, measures.response(), outside, memory, responses::add),
        memory);
  }

  public Receipts receipts() {
    return receipts;
  }

  /** Since the start, for metrics. */
  public long anomalies(Response response) {
    return responses.count(response);
  }

  /** Writes what has been learnt since the last time. */
  public void save() {
    memory.save();
  }

  public void forget(String tenant) {
    memory.forget(tenant);
  }
}

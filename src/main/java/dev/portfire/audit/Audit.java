package dev.portfire.audit;

import dev.portfire.model.Chore;
import dev.portfire.model.Ids;
import dev.portfire.model.Rate;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.store.Sql;
import dev.portfire.store.Store;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.jdbi.v3.core.Handle;

/**
 * Writes the log. A change's event is part of the change's own transaction. An event that changes
 * nothing, such as a call, is noted and written a moment later, off the request's path.
 */
public final class Audit implements Closeable {
  private static final int MAX_NOTED = 10_000;

  /** Callers who are refused at the door are limited by no quota, and must not fill the disk. */
  private static final int STRANGERS_PER_SECOND = 20;

  record Link(long seq, String hash) {}

  record Noted(Instant at, Event event) {}

  private final Store store;
  private final InstantSource clock;
  private final Notary notary;
  private final Seal seal;
  private final Queue<Noted> noted = new ArrayBlockingQueue<>(MAX_NOTED);
  private final Rate strangers = new Rate(System::nanoTime);
  private final AtomicLong unlisted = new AtomicLong();
  private final String ownTurn = "audit " + Ids.next();
  private final Undo chores = new Undo();
  private long unlistedWritten;
  private volatile boolean serving;
  private volatile BooleanSupplier links = () -> true;

  public Audit(Store store, Checkpoints checkpoints, InstantSource clock) throws IOException {
    this.store = store;
    this.clock = clock;
    this.notary = new Notary(store, checkpoints, clock);
    this.seal = new Seal(checkpoints.signingKey());
  }

  /** In a fleet, one host is enough to put all hosts' events in the chain. */
  public void linkWhen(BooleanSupplier itsTurn) {
    links = itsTurn;
  }

  /** Without this, noted events and checkpoints are written only at the close. */
  public void keepUp(Duration retention) {
    serving = true;
    chores.own(Chore.every(Duration.ofMillis(200), "writing the audit log", this::flush));
    chores.own(Chore.every(Duration.ofSeconds(1), "signing the audit log", this::sign));
    chores.own(Chore.every(Duration.ofHours(1), "expiring the audit log", () -> expire(retention)));
  }

  static Link newest(Handle database) {
    return database
        .select("SELECT seq, hash FROM audit ORDER BY seq DESC LIMIT 1")
        .map((row, _) -> new Link(row.getLong(1), row.getString(2)))
        .findOne()
        .orElse(new Link(0, AuditEntry.NO_HASH));
  }

  public void append(Handle transaction, Event event) {
    append(transaction, List.of(new Noted(clock.instant(), event)));
  }

  /** The same as a statement, for a fleet's database. */
  public Sql appending(Event event) {
    return new Inbox(store, seal).adding(new Noted(clock.instant(), event));
  }

  private void append(Handle transaction, List<Noted> events) {
    if (store.isShared()) {
      new Inbox(store, seal).add(transaction, events);
      return;
    }
    for (Noted each : events) {
      Link last = newest(transaction);
      AuditEntry.after(last.seq(), last.hash(), each.at(), each.event()).insert(transaction, seal);
    }
  }

  /** Never blocks. What finds no room is counted, and the count is logged in its place. */
  public void note(Event event) {
    if (!noted.offer(new Noted(clock.instant(), event))) {
      unlisted.incrementAndGet();
    }
  }

  /**
   * For events whose number a program chooses. They get half of the room, and past that whoever
   * notes one does the writing. So they are lost only if the database fails, and push no others
   * out.
   */
  public void noteInTurn(Event event) {
    try {
      if (noted.size() >= MAX_NOTED / 2) {
        flush();
      }
      note(event);
    } catch (Refusal unwritable) {
      unlisted.incrementAndGet();
    }
  }

  public void noteStranger(Event event) {
    if (strangers.allows(STRANGERS_PER_SECOND)) {
      note(event);
    } else {
      unlisted.incrementAndGet();
    }
  }

  /** Events stay noted until they have been written. */
  public void flush() {
    writeNoted();
    if (store.isShared() && links.getAsBoolean()) {
      new Inbox(store, seal).link(clock);
    }
  }

  private synchronized void writeNoted() {
    List<Noted> batch = List.copyOf(noted);
    long count = unlisted.get();
    if (batch.isEmpty() && count == unlistedWritten) {
      return;
    }
    store.write(
        ownTurn,
        transaction -> {
          append(transaction, batch);
          if (count > unlistedWritten) {
            append(
                transaction,
                Event.ofDaemon(
                    "calls.unlisted", Map.of("count", Long.toString(count - unlistedWritten))));
          }
        });
    batch.forEach(_ -> noted.remove());
    unlistedWritten = count;
  }

  void sign() throws IOException {
    notary.signHead(serving);
  }

  void expire(Duration retention) throws IOException {
    notary.expire(retention);
  }

  /** Calls that are in the log only as a count. */
  public long unlisted() {
    return unlisted.get();
  }

  /** Whether the database has been seen to disagree with a checkpoint. */
  public boolean isContradicted() {
    return notary.isContradicted();
  }

  @Override
  public void close() throws IOException {
    chores.close();
    flush();
    sign();
    if (serving) {
      notary.logHead();
    }
  }
}

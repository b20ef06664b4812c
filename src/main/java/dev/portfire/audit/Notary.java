package dev.portfire.audit;

import dev.portfire.store.Store;
import java.io.IOException;
import java.security.PrivateKey;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.logging.Logger;

/** Signs for the end of the chain as it grows, and for its start as old entries expire. */
final class Notary {
  private static final Logger LOG = Logger.getLogger(Notary.class.getName());
  private static final Duration HISTORY_EVERY = Duration.ofHours(1);
  private static final int EXPIRY_BATCH = 1000;

  private final Store store;
  private final Checkpoints files;
  private final InstantSource clock;
  private final PrivateKey key;
  private Instant lastInHistory;
  private long signed = -1;
  private volatile boolean contradicted;

  Notary(Store store, Checkpoints files, InstantSource clock) throws IOException {
    this.store = store;
    this.files = files;
    this.clock = clock;
    try (var _ = files.lock()) {
      if (store.read(Audit::newest).seq() > 0) {
        files.requireSigningKey();
      }
      files.makeKeysIfMissing();
      key = files.signingKey();
      adoptStart();
      List<Checkpoint> history = files.read(Checkpoints.HISTORY);
      lastInHistory = history.isEmpty() ? Instant.EPOCH : history.getLast().at();
      contradicted = !history.stream().allMatch(this::agrees);
      if (files.read(Checkpoints.HEAD).isEmpty()) {
        startWithoutHead();
      }
    }
  }

  private void startWithoutHead() throws IOException {
    if (store.read(Audit::newest).seq() == 0) {
      files.write(
          Checkpoints.HEAD,
          List.of(Checkpoint.sign(Checkpoints.HEAD, 0, AuditEntry.NO_HASH, clock.instant(), key)));
    } else {
      contradicted = true;
      LOG.severe("the audit log's newest checkpoint is gone, so its tail may have been cut off");
    }
  }

  /** The daemon's log is the copy that is kept on another machine. */
  synchronized void logHead() throws IOException {
    files
        .read(Checkpoints.HEAD)
        .forEach(head -> LOG.info("audit checkpoint: " + head.line().strip()));
  }

  /** Another host may have let entries expire. The caller holds the lock. */
  private void adoptStart() throws IOException {
    List<Checkpoint> start = files.start(store);
    if (!start.equals(files.read(Checkpoints.START))) {
      beginAt(start.getFirst());
    }
  }

  private void beginAt(Checkpoint start) throws IOException {
    files.write(Checkpoints.START, List.of(start));
    files.write(
        Checkpoints.HISTORY,
        files.read(Checkpoints.HISTORY).stream()
            .filter(checkpoint -> checkpoint.seq() > start.seq())
            .toList());
  }

  private boolean hasExpired(Checkpoint checkpoint) throws IOException {
    return store.isShared()
        && files.start(store).stream().anyMatch(start -> start.seq() >= checkpoint.seq());
  }

  private boolean agrees(Checkpoint checkpoint) {
    return checkpoint.seq() == 0
        || store.read(
            database ->
                database
                    .select(
                        "SELECT 1 FROM audit WHERE seq = ? AND hash = ?",
                        checkpoint.seq(),
                        checkpoint.hash())
                    .mapTo(int.class)
                    .findOne()
                    .isPresent());
  }

  boolean isContradicted() {
    return contradicted;
  }

  /** A head that the database no longer holds is kept, or signing anew would cover up a cut. */
  synchronized void keepEvidence() throws IOException {
    for (Checkpoint head : files.read(Checkpoints.HEAD)) {
      if (!agrees(head) && !hasExpired(head)) {
        contradicted = true;
        LOG.severe(
            "the audit log has lost or changed entry "
                + head.seq()
                + ". Run: portfire audit verify");
        files.addToHistory(head);
      }
    }
  }

  synchronized void signHead(boolean logged) throws IOException {
    if (store.read(Audit::newest).seq() == signed) {
      return;
    }
    try (var _ = files.lock()) {
      Audit.Link newest = store.read(Audit::newest);
      keepEvidence();
      // After a power cut, a checkpoint that was ahead of the disk would look like a cut-off tail.
      store.sync();
      Checkpoint head =
          Checkpoint.sign(Checkpoints.HEAD, newest.seq(), newest.hash(), clock.instant(), key);
      files.write(Checkpoints.HEAD, List.of(head));
      signed = newest.seq();
      if (head.seq() > 0 && head.at().isAfter(lastInHistory.plus(HISTORY_EVERY))) {
        files.addToHistory(head);
        lastInHistory = head.at();
        if (logged) {
          logHead();
        }
      }
    }
  }

  /** Age is judged by signed checkpoints alone, so editing an entry's time can't get it removed. */
  void expire(Duration retention) throws IOException {
    long last = moveStart(clock.instant().minus(retention));
    while (store.read(
        database ->
            database
                .select("SELECT 1 FROM audit WHERE seq <= ? LIMIT 1", last)
                .mapTo(int.class)
                .findOne()
                .isPresent())) {
      store.write(
          database ->
              database.execute(
                  "DELETE FROM audit WHERE seq IN (SELECT seq FROM audit WHERE seq <= ? ORDER BY"
                      + " seq LIMIT ?)",
                  last,
                  EXPIRY_BATCH));
    }
  }

  /** Returns the last entry to remove. The newest always stays, since the next one hangs on it. */
  private synchronized long moveStart(Instant horizon) throws IOException {
    try (var _ = files.lock()) {
      adoptStart();
      List<Checkpoint> history = files.read(Checkpoints.HISTORY);
      Optional<Checkpoint> old =
          history.stream()
              .filter(
                  checkpoint ->
                      checkpoint.at().isBefore(horizon)
                          && checkpoint.seq() < signed
                          && agrees(checkpoint))
              .max(Comparator.comparingLong(Checkpoint::seq));
      if (old.isPresent()) {
        Checkpoint start =
            Checkpoint.sign(
                Checkpoints.START, old.get().seq(), old.get().hash(), old.get().at(), key);
        if (store.isShared()) {
          store.change(Checkpoints.SHARE_START, start.seq(), start.line());
        }
        beginAt(start);
      }
      return files.read(Checkpoints.START).stream().mapToLong(Checkpoint::seq).max().orElse(0);
    }
  }
}

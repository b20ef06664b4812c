package dev.portfire.audit;

import dev.portfire.model.SetupException;
import dev.portfire.store.Store;
import java.io.IOException;
import java.nio.file.Path;
import java.security.PublicKey;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/**
 * The chain, checked against itself and against its checkpoints.
 *
 * @param first the entry that the chain begins with. Those before it have expired
 * @param unsigned the newest entries, which no checkpoint covers yet
 * @param faults the first hundred
 */
@Schema
public record Verification(
    long first, long entries, int checkpoints, long unsigned, List<String> faults) {
  private static final int MAX_FAULTS = 100;
  private static final int PAGE = 5000;

  /** Queries compare stored values and use the index, so either could hide an entry from them. */
  private static final String ROWS =
      """
      SELECT *, typeof(happened_at) = 'integer'
          AND typeof(tenant) || typeof(key_id) || typeof(action) || typeof(subject) = 'texttexttexttext'
          AND EXISTS (SELECT 1 FROM audit AS same INDEXED BY audit_by_tenant
                      WHERE same.tenant = audit.tenant AND same.seq = audit.seq) AS findable
      FROM audit WHERE seq >= ? ORDER BY seq LIMIT ?
      """;

  /** Its columns have types. */
  private static final String SHARED_ROWS =
      "SELECT *, true AS findable FROM audit WHERE seq >= ? ORDER BY seq LIMIT ?";

  private record Row(AuditEntry entry, String seal, boolean findable) {}

  /**
   * Checks the whole log. A daemon may go on writing to it.
   *
   * @param withSeals they need the signing key, which an outside auditor must not have
   * @param copies more checkpoints, from files that were kept elsewhere
   * @param horizon nothing that was signed after this may have expired
   */
  public static Verification of(
      Store store,
      Checkpoints files,
      boolean withSeals,
      Path publicKey,
      List<Path> copies,
      Instant horizon)
      throws IOException {
    while (true) {
      List<Checkpoint> start = files.start(store);
      Verification verification =
          new Walk(store, withSeals ? new Seal(files.signingKey()) : null, horizon)
              .check(files, start, Checkpoints.publicKey(publicKey), copies);
      if (start.equals(files.start(store))) { // else entries expired meanwhile
        return verification;
      }
    }
  }

  private static final class Walk {
    final Store store;
    final @Nullable Seal seal;
    final Instant horizon;
    final List<String> faults = new ArrayList<>();
    final NavigableMap<Long, Set<String>> signed = new TreeMap<>();
    long seq;
    String hash = AuditEntry.NO_HASH;
    long entries;

    Walk(Store store, @Nullable Seal seal, Instant horizon) {
      this.store = store;
      this.seal = seal;
      this.horizon = horizon;
    }

    Verification check(Checkpoints files, List<Checkpoint> start, PublicKey key, List<Path> copies)
        throws IOException {
      List<Checkpoint> all = new ArrayList<>(files.read(Checkpoints.HEAD));
      if (all.isEmpty()) {
        fault("there is no checkpoint of the newest entry in " + files.directory());
      }
      all.addAll(start);
      all.addAll(files.read(Checkpoints.HISTORY));
      for (Path copy : copies) {
        List<Checkpoint> found = Checkpoints.readFile(copy);
        if (found.isEmpty()) {
          throw new SetupException(copy + " holds no checkpoint");
        }
        all.addAll(found);
      }
      all.forEach(checkpoint -> believe(checkpoint, key, start.contains(checkpoint)));
      long expired = seq;
      all.stream()
          .filter(
              checkpoint ->
                  checkpoint.seq() > 0
                      && checkpoint.seq() <= expired
                      && checkpoint.at().isAfter(horizon))
          .findFirst()
          .ifPresent(
              young ->
                  fault(
                      "entries up to "
                          + expired
                          + " are gone as expired, but entry "
                          + young.seq()
                          + " was signed at "
                          + young.at()
                          + ", within the retention"));
      walk(expired);
      long lastSigned = signed.isEmpty() ? 0 : signed.lastKey();
      if (lastSigned > seq) {
        fault(
            "the tail is cut off: the log ends at entry "
                + seq
                + ", but entry "
                + lastSigned
                + " was signed");
      }
      return new Verification(
          expired + 1, entries, all.size(), Math.max(0, seq - lastSigned), faults);
    }

    void believe(Checkpoint checkpoint, PublicKey key, boolean isStart) {
      if (!checkpoint.isSignedBy(key)) {
        fault("the checkpoint of entry " + checkpoint.seq() + " has a wrong signature");
        return;
      }
      signed.computeIfAbsent(checkpoint.seq(), _ -> new HashSet<>()).add(checkpoint.hash());
      if (isStart && checkpoint.kind().equals(Checkpoints.START)) {
        seq = checkpoint.seq();
        hash = checkpoint.hash();
      }
    }

    /** Expired entries are deleted soon after their checkpoint, so some may still be there. */
    void walk(long expired) {
      List<Row> page = List.of();
      do {
        long from = page.isEmpty() ? Long.MIN_VALUE : page.getLast().entry().seq() + 1;
        page =
            store.read(
                database ->
                    database
                        .select(store.isShared() ? SHARED_ROWS : ROWS, from, PAGE)
                        .map(
                            (row, _) ->
                                new Row(
                                    AuditEntry.read(row),
                                    String.valueOf(row.getString("seal")),
                                    row.getBoolean("findable")))
                        .list());
        for (Row row : page) {
          AuditEntry entry = row.entry();
          if (seal != null && !seal.of(entry).equals(row.seal())) {
            fault("entry " + entry.seq() + " was not written by Portfire");
          }
          if (!row.findable()) {
            fault("entry " + entry.seq() + " was hidden from queries");
          }
          if (entry.seq() > expired) {
            step(entry);
          }
        }
      } while (page.size() == PAGE);
    }

    void step(AuditEntry entry) {
      if (entry.seq() != seq + 1) {
        fault("entries " + (seq + 1) + " to " + (entry.seq() - 1) + " were removed");
      } else if (!entry.hash().equals(entry.hashAfter(hash))) {
        fault("entry " + entry.seq() + " was edited");
      }
      if (!signed.getOrDefault(entry.seq(), Set.of()).stream().allMatch(entry.hash()::equals)) {
        fault(
            "entry "
                + entry.seq()
                + " is not the one that was signed: the chain up to it was rewritten");
      }
      seq = entry.seq();
      hash = entry.hash();
      entries++;
    }

    void fault(String fault) {
      if (faults.size() < MAX_FAULTS) {
        faults.add(fault);
      }
    }
  }
}

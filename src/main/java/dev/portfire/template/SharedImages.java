package dev.portfire.template;

import static java.util.Objects.requireNonNull;

import dev.portfire.fleet.Bucket;
import dev.portfire.fleet.Trash;
import dev.portfire.model.Digests;
import dev.portfire.model.Ids;
import dev.portfire.storage.Ciphers;
import dev.portfire.store.Store;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;

/** A fleet's root images. The bucket has each, and a host fetches one when it first needs it. */
public record SharedImages(Store store, Bucket bucket) {
  /** From when one is sent until a record names it. */
  private static final Duration SPARED = Duration.ofDays(1);

  private record Entry(String object, @Nullable Long bytes) {}

  private static Optional<Entry> entry(Handle database, String query, Object... values) {
    return database
        .select(query, values)
        .map((row, _) -> new Entry(row.getString(1), row.getObject(2, Long.class)))
        .findOne();
  }

  /**
   * Before a record names it. Each upload has an object of its own, which no earlier deletion can
   * hit.
   */
  public void send(Path file) throws IOException {
    String digest = file.getFileName().toString();
    Entry entry =
        store
            .changing(
                database ->
                    entry(
                        database,
                        "INSERT INTO images VALUES (?, ?, NULL, now_ms()) ON CONFLICT (digest) DO"
                            + " UPDATE SET wanted_at = excluded.wanted_at RETURNING object, bytes",
                        digest,
                        "images/" + digest + "-" + Ids.next()))
            .orElseThrow();
    if (entry.bytes() == null) {
      bucket.upload(entry.object(), file);
      store.change(
          "UPDATE images SET bytes = ? WHERE digest = ? AND object = ?",
          Files.size(file),
          digest,
          entry.object());
    }
  }

  /** Returns false if the fleet has no such image. What is not the image is refused. */
  boolean fetch(String digest, Path target) throws IOException {
    Optional<Entry> entry =
        store.read(
            database ->
                entry(
                    database,
                    "SELECT object, bytes FROM images WHERE digest = ? AND bytes IS NOT NULL",
                    digest));
    if (entry.isEmpty()) {
      return false;
    }
    MessageDigest seen = Ciphers.sha256();
    try (FileChannel file =
        FileChannel.open(target, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
      bucket.download(
          entry.get().object(),
          requireNonNull(entry.get().bytes()),
          new DigestOutputStream(Channels.newOutputStream(file), seen));
      file.force(true);
    }
    if (!Digests.hex(seen).equals(digest)) {
      throw bucket.damaged(entry.get().object());
    }
    return true;
  }

  /**
   * Removes those that no version, sandbox or snapshot stands on. The records are only read if need
   * be.
   */
  public void collect(Supplier<Set<String>> ofSandboxes) {
    String unwanted = "wanted_at < now_ms() - " + SPARED.toMillis();
    List<String> old =
        store.column(
            String.class,
            "SELECT digest FROM images WHERE "
                + unwanted
                + " AND digest NOT IN (SELECT image FROM templates)");
    Set<String> kept =
        old.isEmpty()
            ? Set.of()
            : ofSandboxes.get().stream()
                .map(name -> Template.imageOf(Path.of(name)))
                .collect(Collectors.toSet());
    for (String digest : old) {
      store.change(
          kept.contains(digest)
              ? "UPDATE images SET wanted_at = now_ms() WHERE digest = ?"
              : "WITH gone AS (DELETE FROM images WHERE digest = ? AND "
                  + unwanted
                  + " RETURNING object AS prefix)"
                  + Trash.THROW_AWAY,
          digest);
    }
    bucket.abortUploadsBefore(Instant.now().minus(SPARED));
  }
}

package dev.portfire.storage;

import static java.util.stream.Collectors.toMap;

import dev.portfire.fleet.Bucket;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Waits;
import dev.portfire.vmm.Sparse;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.stream.Collectors;

/**
 * Moves a locker's files to the bucket and back, as they are: encrypted. A piece is a row of
 * offset, length and bytes. One that has not changed is not sent again.
 */
final class Pieces {
  private static final int WINDOW = 8 << 20;

  /** A window whose every second page is zero has the most headings. */
  private static final int MAX_PIECE = WINDOW + (WINDOW >> 8);

  private final Bucket bucket;

  /** Over all lockers, so that the heap holds no more. */
  private final Semaphore underWay = new Semaphore(4, true);

  Pieces(Bucket bucket) {
    this.bucket = bucket;
  }

  static String prefixOf(String locker) {
    return "lockers/" + locker + "/";
  }

  /** No object's name is ever used twice, and each begins with its generation. */
  Manifest send(String locker, List<Path> files, long generation, Manifest before)
      throws IOException {
    Map<String, Manifest.Piece> known =
        before.pieces().collect(toMap(Manifest.Piece::sha256, piece -> piece, (first, _) -> first));
    List<Manifest.Entry> entries = new ArrayList<>();
    for (Path file : files) {
      List<Future<Manifest.Piece>> sent = new ArrayList<>();
      var packer =
          new Packer(
              content ->
                  begin(
                      sent,
                      () -> {
                        String digest = digestOf(content);
                        Manifest.Piece old = known.get(digest);
                        if (old != null) {
                          return old;
                        }
                        String name = generation + "-" + Ids.next();
                        bucket.put(prefixOf(locker) + name, content);
                        return new Manifest.Piece(name, content.length, digest);
                      }));
      long length = Sparse.read(file, Long.MAX_VALUE, packer);
      packer.end();
      entries.add(new Manifest.Entry(file.getFileName().toString(), length, finish(sent)));
    }
    return new Manifest(entries);
  }

  /** What a later generation has sent meanwhile stays. */
  void removeStale(String locker, long generation, Manifest present) {
    Set<String> kept = present.pieces().map(Manifest.Piece::object).collect(Collectors.toSet());
    bucket.deleteAll(
        prefixOf(locker),
        key -> {
          String name = key.substring(prefixOf(locker).length());
          return !kept.contains(name)
              && name.matches("[0-9]{1,18}-.*")
              && Long.parseLong(name.split("-", 2)[0]) <= generation;
        });
  }

  /** Into an empty directory. Nothing is written that does not have its digest. */
  void fetch(String locker, Manifest manifest, Path directory) throws IOException {
    for (Manifest.Entry entry : manifest.files()) {
      if (!entry.name().matches("[a-z]{1,32}")) {
        throw new IOException("the manifest of " + locker + " is damaged");
      }
      Path file = directory.resolve(entry.name());
      Sparse.write(file, entry.length(), _ -> 0);
      try (FileChannel out = FileChannel.open(file, StandardOpenOption.WRITE)) {
        List<Future<Manifest.Piece>> fetched = new ArrayList<>();
        for (Manifest.Piece piece : entry.pieces()) {
          begin(fetched, () -> unpack(prefixOf(locker) + piece.object(), piece, out));
        }
        finish(fetched);
        out.force(true);
      }
    }
  }

  private Manifest.Piece unpack(String key, Manifest.Piece piece, FileChannel out)
      throws IOException {
    byte[] content = bucket.get(key, Math.min(piece.bytes(), MAX_PIECE));
    if (!digestOf(content).equals(piece.sha256())) {
      throw bucket.damaged(key);
    }
    for (ByteBuffer rows = ByteBuffer.wrap(content); rows.hasRemaining(); ) {
      long offset = rows.getLong();
      int length = rows.getInt();
      ByteBuffer run = rows.slice(rows.position(), length);
      rows.position(rows.position() + length);
      while (run.hasRemaining()) {
        out.write(run, offset + run.position());
      }
    }
    return piece;
  }

  private static String digestOf(byte[] content) {
    return HexFormat.of().formatHex(Ciphers.sha256().digest(content));
  }

  /** It waits for a turn, and begins nothing more once one has failed. */
  private void begin(List<Future<Manifest.Piece>> begun, Callable<Manifest.Piece> transfer)
      throws IOException {
    if (begun.stream().anyMatch(each -> each.state() == Future.State.FAILED)) {
      finish(begun);
    }
    underWay.acquireUninterruptibly();
    begun.add(
        Waits.start(
            () -> {
              try {
                return transfer.call();
              } finally {
                underWay.release();
              }
            }));
  }

  private static List<Manifest.Piece> finish(List<Future<Manifest.Piece>> begun)
      throws IOException {
    List<Manifest.Piece> pieces = new ArrayList<>();
    for (Future<Manifest.Piece> each : begun) {
      try {
        pieces.add(Waits.get(each, Duration.ofMinutes(10), "moving a piece"));
      } catch (IOException e) {
        if (e.getCause() instanceof Refusal refusal) {
          throw refusal;
        }
        throw e;
      }
    }
    return pieces;
  }

  private interface Taker {
    void take(byte[] piece) throws IOException;
  }

  /**
   * Runs are cut at the windows' borders, so that a change in one window leaves the others as they
   * were.
   */
  private static final class Packer implements Sparse.Sink {
    private final Taker taker;
    private final ByteArrayOutputStream piece = new ByteArrayOutputStream();
    private long window;

    Packer(Taker taker) {
      this.taker = taker;
    }

    @Override
    public void put(long offset, byte[] data, int from, int length) throws IOException {
      for (int done = 0, count; done < length; done += count) {
        long at = offset + done;
        if (at / WINDOW != window) {
          end();
          window = at / WINDOW;
        }
        count = (int) Math.min(length - done, WINDOW - at % WINDOW);
        var out = new DataOutputStream(piece);
        out.writeLong(at);
        out.writeInt(count);
        out.write(data, from + done, count);
      }
    }

    void end() throws IOException {
      if (piece.size() > 0) {
        taker.take(piece.toByteArray());
        piece.reset();
      }
    }
  }
}

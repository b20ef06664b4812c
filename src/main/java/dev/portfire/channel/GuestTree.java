package dev.portfire.channel;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Bytes;
import dev.portfire.model.Word;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A writable guest's files, by absolute paths, with one account's rights. */
public final class GuestTree {
  public static final int KIND_BITS = 0170000;
  public static final int FILE = 0100000;
  public static final int DIRECTORY = 0040000;
  public static final int LINK = 0120000;

  /** In a mode to write: a file that is replaced keeps its own. */
  public static final long UNLESS_IT_EXISTS = 1L << 32;

  public static final int MAX_ATTRIBUTES = 64;
  private static final int MAX_PATH = 4096;
  private static final long LATEST_MS = 253_402_300_799_000L;

  /**
   * The name is relative to what was asked for, and so empty for that itself. Neither text need be
   * UTF-8.
   */
  public record Node(
      Bytes name, Bytes target, int mode, long size, Instant modified, long uid, long gid) {
    public int kind() {
      return mode & KIND_BITS;
    }
  }

  /**
   * More of a node.
   *
   * @param leadsTo the kind of a link's target, or zero if there is none
   * @param attributes the extended ones under {@code user.}, without that
   */
  public record Details(int leadsTo, String owner, String group, Map<String, String> attributes) {}

  /** What a reading brings beside the nodes. The bits are those of the agent's tree.c. */
  public enum Contents {
    NONE(0),
    /** As much of each file as its node says, or less if it shrinks. */
    OF_ALL(1),
    /** One file to its end, whatever size it claims. */
    OF_ONE(5),
    /** No content, but each node's {@link Reading#details}. */
    DETAILS(8);

    private final int bits;

    Contents(int bits) {
      this.bits = bits;
    }
  }

  /** In the order of the agent's watch.c. */
  public enum Change implements Word {
    STARTED,
    CREATED,
    WRITTEN,
    REMOVED,
    RENAMED,
    CHANGED,
    OVERFLOW
  }

  /** Takes a watch's events. */
  public interface Watcher {
    void saw(Change change, Bytes name) throws IOException;
  }

  private final Channel channel;
  private final Account account;

  GuestTree(Channel channel, Account account) {
    this.channel = channel;
    this.account = account;
  }

  /**
   * What is at a path, and below it to some depth.
   *
   * @param follow whether a link at the path itself is followed. Those below it never are
   */
  public Reading read(String path, Contents contents, boolean follow, long depth, long offset)
      throws IOException {
    Payload request =
        new Payload().string(path).u32(contents.bits | (follow ? 2 : 0)).u32(depth).u64(offset);
    return new Reading(Errand.SEND.run(channel, account, request), (contents.bits & 1) != 0);
  }

  public Writing write(boolean followLinks) throws IOException {
    return new Writing(
        Errand.RECEIVE.run(channel, account, new Payload().u32(followLinks ? 1 : 0)));
  }

  public ChannelStream move(String from, String to) throws IOException {
    return Errand.MOVE.run(channel, account, new Payload().string(from).string(to));
  }

  public ChannelStream remove(String path, boolean recursive) throws IOException {
    return Errand.REMOVE.run(channel, account, new Payload().string(path).u32(recursive ? 1 : 0));
  }

  /** A number of -1 stays as it is. */
  public ChannelStream change(
      String path, int uid, int gid, int mode, Map<String, String> attributes) throws IOException {
    Payload request = new Payload().string(path).u32(uid).u32(gid).u32(mode).u32(attributes.size());
    attributes.forEach((name, value) -> request.string("user." + name).string(value));
    return Errand.CHANGE_DETAILS.run(channel, account, request);
  }

  /** For {@link #changes}. */
  public ChannelStream watch(String path, boolean recursive) throws IOException {
    return Errand.WATCH.run(channel, account, new Payload().string(path).u32(recursive ? 1 : 0));
  }

  /** Until the stream ends or fails. */
  public static void changes(ChannelStream watch, Watcher watcher) throws IOException {
    for (var records = new Records(watch); records.hasMore(); ) {
      watcher.saw(
          Change.values()[(int) records.within(0, Change.values().length - 1)],
          records.string(MAX_PATH));
    }
    watch.await();
  }

  /** Nodes, each directory before what is in it. */
  public static final class Reading implements Closeable {
    private final ChannelStream stream;
    private final Records records;
    private final boolean withContents;
    private boolean inFile;
    private long left;

    private Reading(ChannelStream stream, boolean withContents) {
      this.stream = stream;
      this.records = new Records(stream);
      this.withContents = withContents;
    }

    /** Null at the end. The content of the one before must have been read. */
    public @Nullable Node next() throws IOException {
      if (!records.hasMore()) {
        stream.await();
        return null;
      }
      var node =
          new Node(
              records.string(MAX_PATH),
              records.string(MAX_PATH),
              (int) records.within(0, 0xffff),
              records.within(0, Long.MAX_VALUE),
              Instant.ofEpochMilli(Math.clamp(records.u64(), 0, LATEST_MS)),
              records.within(0, 0xffffffffL),
              records.within(0, 0xffffffffL));
      inFile = withContents && node.kind() == FILE;
      return node;
    }

    /** The last node's, if they were asked for. They must be read before the next. */
    public Details details() throws IOException {
      var details =
          new Details((int) records.within(0, 0xffff) & KIND_BITS, text(), text(), new TreeMap<>());
      for (int count = 0; records.within(0, count < MAX_ATTRIBUTES ? 1 : 0) == 1; count++) {
        details.attributes().put(text(), text());
      }
      return details;
    }

    private String text() throws IOException {
      return new String(records.string(MAX_PATH).array(), UTF_8);
    }

    /** More of the last node's content, good until the next call. Null at its end. */
    public @Nullable ByteBuffer content() throws IOException {
      if (inFile && left == 0) {
        left = records.within(0, Long.MAX_VALUE);
        inFile = left > 0;
      }
      if (!inFile) {
        return null;
      }
      ByteBuffer part = records.some(left);
      left -= part.remaining();
      return part;
    }

    @Override
    public void close() {
      stream.reset();
    }
  }

  /** Each file appears once its content has ended, and never if this is closed before that. */
  public static final class Writing implements Closeable {
    private static final int LENGTH_BYTES = 8;

    private final ChannelStream stream;
    private final byte[] piece = new byte[Frame.MAX_DATA];

    private Writing(ChannelStream stream) {
      this.stream = stream;
    }

    /** A mode of no kind makes a hard link. Missing parents are made. */
    public void add(
        String path, String target, long mode, @Nullable Instant modified, InputStream content)
        throws IOException {
      byte[] head =
          new Payload()
              .string(path)
              .string(target)
              .u64(mode)
              .u64(modified == null ? 0 : Math.max(1, modified.toEpochMilli()))
              .toArray();
      send(head, head.length);
      for (boolean more = (mode & KIND_BITS) == FILE; more; ) {
        int length = Math.max(0, content.read(piece, LENGTH_BYTES, piece.length - LENGTH_BYTES));
        ByteBuffer.wrap(piece).putLong(length);
        send(piece, LENGTH_BYTES + length);
        more = length > 0;
      }
    }

    private void send(byte[] data, int length) throws IOException {
      if (!stream.write(data, 0, length)) {
        stream.await();
        throw new Violation("a write that ended early");
      }
    }

    public void finish() throws IOException {
      stream.end();
      stream.await();
    }

    @Override
    public void close() {
      stream.reset();
    }
  }
}

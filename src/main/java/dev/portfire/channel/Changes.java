package dev.portfire.channel;

import dev.portfire.model.Bytes;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The upper layer of a guest's overlay, each directory before what is in it. */
public final class Changes {
  private static final int MAX_PATH = 4095;
  private static final int MAX_EXTENDED_BYTES = 128 << 10;
  private static final long U32 = 0xffffffffL;

  /**
   * An inode. A character device of number zero stands for a removal.
   *
   * @param replaces whether a directory hides what the template has in it
   * @param inode the same for all the names of a file, and empty if it has only one
   */
  public record Change(
      Bytes path,
      Bytes target,
      boolean replaces,
      int mode,
      int uid,
      int gid,
      long modified,
      int device,
      String inode,
      long size,
      Map<Bytes, Bytes> extended) {}

  private final ChannelStream stream;
  private final Records records;
  private long left;

  Changes(ChannelStream stream) {
    this.stream = stream;
    this.records = new Records(stream);
  }

  /** Null at the end. What is left of the last one's content is skipped. */
  public @Nullable Change next() throws IOException {
    while (left > 0) {
      left -= records.some(left).remaining();
    }
    if (!records.hasMore()) {
      stream.await();
      return null;
    }
    var change =
        new Change(
            records.string(MAX_PATH),
            records.string(MAX_PATH),
            records.u64() != 0,
            (int) records.within(0, 0177777),
            (int) records.within(0, U32),
            (int) records.within(0, U32),
            records.u64(),
            (int) records.within(0, U32),
            (records.u64() + " " + records.u64()).replaceFirst("^0 0$", ""),
            records.within(0, 1L << 50),
            extended());
    left = change.size();
    return change;
  }

  private Map<Bytes, Bytes> extended() throws IOException {
    Map<Bytes, Bytes> extended = new HashMap<>();
    long room = MAX_EXTENDED_BYTES;
    for (Bytes name = records.string(255); name.length() > 0; name = records.string(255)) {
      Bytes value = records.bytes((int) records.within(0, room));
      room -= name.length() + value.length();
      extended.put(name, value);
    }
    return extended;
  }

  /** That of the last change. */
  public InputStream content() {
    return new InputStream() {
      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
      }

      @Override
      public int read(byte[] into, int from, int most) throws IOException {
        if (left == 0) {
          return -1;
        }
        ByteBuffer part = records.some(Math.min(left, most));
        int length = part.remaining();
        part.get(into, from, length);
        left -= length;
        return length;
      }
    };
  }
}

package dev.portfire.channel;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Bytes;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Files under one account's directory, moved with that account's rights. */
public final class GuestFiles {
  private static final int MAX_PATH = 4096;

  /** A file to write. */
  public record Upload(String path, Bytes content, boolean executable) {}

  /** What a listing can find. */
  public enum Kind {
    FILE,
    SPECIAL,
    UNREADABLE
  }

  /** A path is bytes, since it need not be UTF-8. */
  public record Entry(Kind kind, long size, Bytes path) {
    public String name() {
      return new String(path.array(), UTF_8);
    }
  }

  private final Channel channel;
  private final Account account;

  GuestFiles(Channel channel, Account account) {
    this.channel = channel;
    this.account = account;
  }

  private ChannelStream open(Operation operation, @Nullable GuestProcess payer) throws IOException {
    return channel.open(
        operation, account.appendTo(new Payload().u32(payer == null ? 0 : payer.id())));
  }

  /** The files count against the payer's memory. */
  public void write(List<Upload> files, @Nullable GuestProcess payer) throws IOException {
    ChannelStream stream = open(Operation.WRITE_FILES, payer);
    for (Upload file : files) {
      byte[] header =
          new Payload()
              .string(file.path())
              .u64(file.executable() ? 0755 : 0644)
              .u64(file.content().length())
              .toArray();
      if (!stream.write(header) || !stream.write(file.content().array())) {
        break;
      }
    }
    stream.end();
    stream.await();
  }

  /** Shows each entry to the visitor for as long as it returns true. Returns whether it saw all. */
  public boolean list(Predicate<Entry> visitor) throws IOException {
    try (ChannelStream stream = open(Operation.LIST_FILES, null)) {
      var records = new Records(stream);
      while (records.hasMore()) {
        long kind = records.u64();
        long size = records.u64();
        if (kind < 0 || kind >= Kind.values().length || size < 0) {
          throw channel.fail(new Violation("an impossible file"));
        }
        if (!visitor.test(new Entry(Kind.values()[(int) kind], size, records.string(MAX_PATH)))) {
          return false;
        }
      }
      stream.await();
      return true;
    }
  }

  /** Each entry's bytes, or empty where it can't be read. The caller has bounded their sizes. */
  public List<Optional<Bytes>> read(List<Entry> entries) throws IOException {
    try (ChannelStream stream = open(Operation.READ_FILES, null)) {
      var wanted = new Payload();
      entries.forEach(entry -> wanted.string(entry.path().array()).u64(entry.size()));
      // The worker answers as it reads, so a long list would jam both ways if sent first.
      var _ =
          Waits.start(
              () -> {
                stream.write(wanted.toArray());
                stream.end();
                stream.flush();
                return stream;
              });
      var records = new Records(stream);
      List<Optional<Bytes>> contents = new ArrayList<>();
      for (Entry entry : entries) {
        boolean readable = records.u64() == 0;
        contents.add(
            readable
                ? Optional.of(records.bytes(Math.toIntExact(entry.size())))
                : Optional.empty());
      }
      return contents;
    }
  }
}

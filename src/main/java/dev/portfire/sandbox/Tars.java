package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.GuestTree;
import dev.portfire.model.Text;
import java.io.BufferedInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.jspecify.annotations.Nullable;

/** Reads and writes tar. An archive is hostile, whichever way it goes. */
public final class Tars {
  /**
   * The kind of a member that is another name for an earlier one. The others are {@link
   * GuestTree}'s.
   */
  public static final int HARD_LINK = 0;

  private static final int MAX_HEADER_BYTES = 256 << 10;
  private static final int MAX_NAME_BYTES = 3000;

  /** The library keeps what they say until the end. */
  private static final int MAX_GLOBAL_HEADERS = 4;

  private static final byte LABEL = 'V';
  private static final Map<String, String> OTHER_PACKINGS =
      Map.of("fd377a58", "xz", "28b52ffd", "zstd", "425a6839", "bzip2", "504b0304", "zip");

  /** Its name, and a hard link's target, are relative and do not climb. */
  public record Member(String name, int kind, String target, int permissions, Instant modified) {}

  /** What was read is no archive that we take. */
  public static final class Malformed extends IOException {
    Malformed(String reason) {
      super(reason);
    }
  }

  private Tars() {}

  /** Whether a name has lost no bytes in its decoding. */
  public static boolean isWhole(String name) {
    return name.indexOf(0xfffd) < 0;
  }

  public static TarArchiveOutputStream writer(OutputStream out, java.nio.charset.Charset names) {
    var tar = new TarArchiveOutputStream(out, names.name());
    tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
    tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_STAR);
    return tar;
  }

  /** Plain or gzipped. */
  public static final class Reader {
    private final TarArchiveInputStream tar;
    private long headerBudget = Long.MAX_VALUE;
    private long total;
    private boolean ended;
    private int globalHeaders;
    private boolean extended;

    /** Tells a failure of the source from one of its content. */
    private static final class SourceFailure extends UncheckedIOException {
      SourceFailure(IOException cause) {
        super(cause);
      }
    }

    private interface Step<T> {
      T run() throws IOException;
    }

    public Reader(InputStream source) throws IOException {
      var in =
          new BufferedInputStream(
              new FilterInputStream(source) {
                @Override
                public int read(byte[] into, int from, int most) {
                  try {
                    return source.read(into, from, most);
                  } catch (IOException e) {
                    throw new SourceFailure(e);
                  }
                }
              },
              ChannelStream.PIECE);
      InputStream plain =
          guarded(
              () -> {
                in.mark(4);
                String magic = HexFormat.of().formatHex(in.readNBytes(4));
                in.reset();
                if (OTHER_PACKINGS.containsKey(magic)) {
                  throw new IOException(
                      "it is packed with " + OTHER_PACKINGS.get(magic) + ", not gzip");
                }
                return magic.startsWith("1f8b") ? new GZIPInputStream(in, ChannelStream.PIECE) : in;
              });
      // The library would hold a long name or an extended header of any size.
      tar =
          new TarArchiveInputStream(
              new InputStream() {
                @Override
                public int read() throws IOException {
                  byte[] one = new byte[1];
                  return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
                }

                @Override
                public int read(byte[] into, int from, int most) throws IOException {
                  if (headerBudget <= 0) {
                    throw new IOException("a header is over " + (MAX_HEADER_BYTES >> 10) + " KiB");
                  }
                  int length = plain.read(into, from, most);
                  ended |= length < 0;
                  headerBudget -= Math.max(0, length);
                  total += Math.max(0, length);
                  return length;
                }
              },
              ISO_8859_1.name()) {
            @Override
            protected byte @Nullable [] readRecord() throws IOException {
              byte[] header = super.readRecord();
              byte type = header == null ? 0 : header[TarConstants.LF_OFFSET];
              extended |= type == TarConstants.LF_PAX_EXTENDED_HEADER_LC;
              if (type == TarConstants.LF_PAX_GLOBAL_EXTENDED_HEADER
                  && ++globalHeaders > MAX_GLOBAL_HEADERS) {
                throw new IOException("it has over " + MAX_GLOBAL_HEADERS + " global headers");
              }
              return header;
            }
          };
    }

    private static <T> T guarded(Step<T> step) throws IOException {
      try {
        return step.run();
      } catch (SourceFailure e) {
        throw requireNonNull(e.getCause());
      } catch (IOException | IllegalArgumentException e) {
        throw new Malformed("it is not a whole tar archive: " + Text.printable(Text.cause(e), 200));
      }
    }

    /** Null at the end. The content of the one before must have been read. */
    public @Nullable Member next() throws IOException {
      while (true) {
        headerBudget = MAX_HEADER_BYTES;
        extended = false;
        long before = total;
        Optional<TarArchiveEntry> found = guarded(() -> Optional.ofNullable(tar.getNextEntry()));
        headerBudget = Long.MAX_VALUE;
        if (found.isEmpty()) {
          // The library takes the end of its input for the end of the archive, which is a block of
          // zeros.
          if (ended && total - before < TarConstants.DEFAULT_RCDSIZE) {
            throw new Malformed("it is not a whole tar archive: it ends early");
          }
          return null;
        }
        TarArchiveEntry entry = found.get();
        if (!entry.isCheckSumOK()) {
          throw new Malformed("it is not a tar archive: a header's checksum is wrong");
        }
        String name = inside(entry.getName());
        if (!name.isEmpty() && entry.getLinkFlag() != LABEL) {
          return member(name, entry);
        }
      }
    }

    private Member member(String name, TarArchiveEntry entry) throws Malformed {
      if (entry.isFIFO()
          || entry.isBlockDevice()
          || entry.isCharacterDevice()
          || entry.isSparse()) {
        throw new Malformed(Text.quote(name) + " is a pipe, a device or a sparse file");
      }
      int kind =
          entry.isDirectory()
              ? GuestTree.DIRECTORY
              : entry.isSymbolicLink()
                  ? GuestTree.LINK
                  : entry.isLink() ? HARD_LINK : GuestTree.FILE;
      String target =
          kind == HARD_LINK
              ? inside(entry.getLinkName())
              : kind == GuestTree.LINK ? decode(entry.getLinkName()) : "";
      return new Member(
          name,
          kind,
          target,
          entry.getMode() & 0777,
          Instant.ofEpochSecond(
              Math.clamp(
                  entry.getLastModifiedTime().to(TimeUnit.SECONDS), 0, Integer.MAX_VALUE * 4L)));
    }

    private String inside(String raw) throws Malformed {
      String name =
          Arrays.stream(decode(raw).split("/", -1))
              .filter(part -> !part.isEmpty() && !part.equals("."))
              .collect(joining("/"));
      if (!RelativePaths.staysInside(name)) {
        throw new Malformed(Text.quote(name) + " climbs out with ..");
      }
      return name;
    }

    /**
     * A plain header's name comes byte for byte, and an extended one's as text. A guess at one that
     * is not UTF-8 could give two files one name.
     */
    private String decode(String raw) throws Malformed {
      if (raw.getBytes(UTF_8).length > MAX_NAME_BYTES || raw.indexOf(0) >= 0) {
        throw new Malformed("a name is over " + MAX_NAME_BYTES + " bytes, or has a NUL");
      }
      return (extended
              ? Optional.of(raw).filter(Tars::isWhole)
              : Text.decode(raw.getBytes(ISO_8859_1), raw.length()))
          .orElseThrow(() -> new Malformed("the name " + Text.quote(raw) + " is not UTF-8"));
    }

    /** Of the last member. */
    public InputStream content() {
      return new FilterInputStream(tar) {
        @Override
        public int read(byte[] into, int from, int most) throws IOException {
          return guarded(() -> tar.read(into, from, most));
        }

        @Override
        public void close() {}
      };
    }
  }
}

package dev.portfire.image;

import dev.portfire.model.Bytes;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.commons.compress.archivers.tar.TarUtils;

/**
 * Turns a hostile tar into a layer. The library's own reader takes extended headers for UTF-8,
 * which spoils file capabilities and names that are not, so it only reads the numbers here.
 */
public final class TarReader {
  static final int BLOCK = 512;
  static final String XATTR = "SCHILY.xattr.";
  private static final int MAX_HEADER_BYTES = 256 << 10;
  private static final String WHITEOUT = ".wh.";
  private static final String OPAQUE = ".wh..wh..opq";

  private final InputStream in;
  private final Layer.Writer layer;
  private final boolean whiteouts;
  private final Budget budget;

  /** What extended headers have said of the next member, by the keys of PAX. */
  private final Map<String, String> extras = new HashMap<>();

  private long extraBytes;

  private TarReader(InputStream in, Layer.Writer layer, boolean whiteouts, Budget budget) {
    this.in = in;
    this.layer = layer;
    this.whiteouts = whiteouts;
    this.budget = budget;
  }

  /**
   * It stops at the archive's end.
   *
   * @param whiteouts whether names that begin with .wh. remove files, as in an image's layer
   */
  public static void copy(InputStream tar, Layer.Writer layer, boolean whiteouts, Budget budget)
      throws IOException {
    var reader = new TarReader(tar, layer, whiteouts, budget);
    for (byte[] header = tar.readNBytes(BLOCK); !isEnd(header); header = tar.readNBytes(BLOCK)) {
      if (!isHeader(header)) {
        throw new IOException("it is not a tar archive, or is damaged or cut short");
      }
      try {
        reader.take(header);
      } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
        throw new IOException("a header of the tar archive is malformed", e);
      }
    }
  }

  private static boolean isEnd(byte[] header) {
    return Arrays.equals(header, new byte[header.length]);
  }

  public static boolean isHeader(byte[] block) {
    try {
      return block.length == BLOCK && !isEnd(block) && TarUtils.verifyCheckSum(block);
    } catch (IllegalArgumentException notANumber) {
      return false;
    }
  }

  private void take(byte[] header) throws IOException {
    char type = (char) header[156];
    long size = TarUtils.parseOctalOrBinary(header, 124, 12);
    switch (type) {
      case 'x' -> readPax(readExtra(size));
      case 'L' -> extras.put("path", upToNul(readExtra(size)));
      case 'K' -> extras.put("linkpath", upToNul(readExtra(size)));
      case 'g' -> readExtra(size);
      default -> {
        size = addMember(header, type);
        extras.clear();
        extraBytes = 0;
      }
    }
    // Some writers leave out the padding of the last file.
    in.readNBytes((int) (Erofs.roundUp(size, BLOCK) - size));
  }

  private String readExtra(long size) throws IOException {
    extraBytes += size + BLOCK;
    if (size < 0 || size > MAX_HEADER_BYTES || extraBytes > MAX_HEADER_BYTES) {
      throw new IOException("a member has over " + MAX_HEADER_BYTES + " bytes of headers");
    }
    budget.spend(size);
    byte[] bytes = in.readNBytes((int) size);
    if (bytes.length < size) {
      throw new EOFException("the tar archive is cut short");
    }
    return Raw.of(bytes);
  }

  /** Each record is its whole length, a space, a key, an equals sign, a value and a newline. */
  private void readPax(String records) {
    for (int at = 0, end; at < records.length(); at = end) {
      int space = records.indexOf(' ', at);
      end = at + Integer.parseInt(records, at, space, 10);
      String[] pair = records.substring(space + 1, end - 1).split("=", 2);
      extras.put(pair[0], pair[1]);
    }
  }

  private static String upToNul(String text) {
    return text.split("\0", 2)[0];
  }

  private static String text(byte[] header, int at, int length) {
    return upToNul(Raw.of(Arrays.copyOfRange(header, at, at + length)));
  }

  private long number(String key, byte[] header, int at, int length) {
    String given = extras.get(key);
    return given == null
        ? TarUtils.parseOctalOrBinary(header, at, length)
        : Long.parseLong(given.split("\\.", 2)[0]);
  }

  private int id(String key, byte[] header, int at) {
    long id = number(key, header, at, 8);
    if (id < 0 || id >= 0xffffffffL) {
      throw new IllegalArgumentException(key);
    }
    return (int) id;
  }

  /** Returns the size of its content. */
  private long addMember(byte[] header, char type) throws IOException {
    String prefix = text(header, 257, 8).equals("ustar") ? text(header, 345, 155) : "";
    String path = extras.getOrDefault("path", Raw.join(prefix, text(header, 0, 100)));
    String target = extras.getOrDefault("linkpath", text(header, 157, 100));
    if (type == 'S' || extras.keySet().stream().anyMatch(key -> key.startsWith("GNU.sparse."))) {
      throw new IOException(Raw.quote(path) + " is a sparse file. Pack it without --sparse");
    }
    int kind = kindOf(type, path);
    long size = kind == Attributes.FILE ? number("size", header, 124, 12) : 0;
    if (size < 0) {
      throw new IllegalArgumentException("size");
    }
    String name = Raw.last(Raw.checked(path));
    String parent = Raw.parent(Raw.checked(path));
    if (whiteouts && name.startsWith(WHITEOUT)) {
      String hidden = name.substring(WHITEOUT.length());
      if (hidden.isEmpty() || hidden.equals(".")) {
        throw new IOException(Raw.quote(path) + " is a whiteout of no name");
      }
      layer.add(
          name.equals(OPAQUE)
              ? Entry.of(Entry.Action.EMPTY, parent, "")
              : Entry.of(Entry.Action.REMOVE, Raw.join(parent, hidden), ""));
      budget.spend(size);
      budget.copy(in, OutputStream.nullOutputStream(), size);
    } else if (type == '1') {
      layer.add(Entry.of(Entry.Action.HARD_LINK, path, target));
    } else {
      layer.add(
          Entry.put(path, attributesOf(header, kind), kind == Attributes.LINK ? target : "", size),
          in);
    }
    return size;
  }

  private static int kindOf(char type, String path) throws IOException {
    return switch (type) {
      case '0', '\0', '7' -> path.endsWith("/") ? Attributes.DIRECTORY : Attributes.FILE;
      case '1' -> 0;
      case '2' -> Attributes.LINK;
      case '3' -> Attributes.CHARACTER_DEVICE;
      case '4' -> Attributes.BLOCK_DEVICE;
      case '5' -> Attributes.DIRECTORY;
      case '6' -> Attributes.PIPE;
      default -> throw new IOException(Raw.quote(path) + " is of a kind that tar does not define");
    };
  }

  private Attributes attributesOf(byte[] header, int kind) {
    SortedMap<String, Bytes> extended = new TreeMap<>();
    extras.forEach(
        (key, value) -> {
          if (key.startsWith(XATTR) && Attributes.isKept(key.substring(XATTR.length()))) {
            extended.put(key.substring(XATTR.length()), Bytes.wrap(Raw.bytes(value)));
          }
        });
    return new Attributes(
        kind
            | (kind == Attributes.LINK
                ? 0777
                : (int) TarUtils.parseOctalOrBinary(header, 100, 8) & 07777),
        id("uid", header, 108),
        id("gid", header, 116),
        number("mtime", header, 136, 12),
        kind == Attributes.CHARACTER_DEVICE || kind == Attributes.BLOCK_DEVICE
            ? Attributes.device(
                number("SCHILY.devmajor", header, 329, 8),
                number("SCHILY.devminor", header, 337, 8))
            : 0,
        extended);
  }
}

package dev.portfire.image;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.LinkedHashMap;
import java.util.Map;
import org.apache.commons.compress.archivers.tar.TarUtils;

/** Writes PAX archives in which names and extended attributes stay the bytes that they are. */
public final class TarWriter {
  private static final Map<Integer, Character> TYPES =
      Map.of(
          Attributes.FILE, '0',
          Attributes.LINK, '2',
          Attributes.CHARACTER_DEVICE, '3',
          Attributes.BLOCK_DEVICE, '4',
          Attributes.DIRECTORY, '5',
          Attributes.PIPE, '6');

  /** Writes a member's content. */
  public interface Body {
    void writeTo(OutputStream out) throws IOException;
  }

  private final OutputStream out;

  public TarWriter(OutputStream out) {
    this.out = out;
  }

  /** A whole archive. */
  public static void write(Tree tree, OutputStream out, Budget budget) throws IOException {
    var tar = new TarWriter(out);
    var written = new FirstNames();
    tree.root()
        .walk(
            "",
            (path, node) -> {
              String first = written.ofNode(node, path);
              long size = node.content().size();
              tar.add(
                  first == null
                      ? Entry.put(
                          path.isEmpty() ? "." : path, node.attributes(), node.target(), size)
                      : new Entry(Entry.Action.HARD_LINK, path, node.attributes(), first, 0),
                  body -> {
                    try (InputStream content = node.content().open()) {
                      budget.copy(content, body, first == null ? size : 0);
                    }
                  });
            });
    tar.finish();
  }

  /** The body must write as many bytes as the entry says. */
  public void add(Entry entry, Body body) throws IOException {
    Attributes attributes = entry.attributes();
    Map<String, String> extras = new LinkedHashMap<>();
    if (entry.path().length() > 100) {
      extras.put("path", entry.path());
    }
    if (entry.target().length() > 100) {
      extras.put("linkpath", entry.target());
    }
    attributes
        .extended()
        .forEach((name, value) -> extras.put(TarReader.XATTR + name, Raw.of(value.array())));
    if (!extras.isEmpty()) {
      var records = new StringBuilder();
      extras.forEach((key, value) -> records.append(record(key, value)));
      out.write(header('x', Entry.put("pax", Attributes.plain(0644), "", records.length())));
      out.write(Raw.bytes(records.toString()));
      pad(records.length());
    }
    out.write(
        header(
            entry.action() == Entry.Action.HARD_LINK
                ? '1'
                : TYPES.getOrDefault(attributes.kind(), '0'),
            entry));
    body.writeTo(out);
    pad(entry.size());
  }

  /** Its length counts its own digits. */
  private static String record(String key, String value) {
    String rest = " " + key + "=" + value + "\n";
    int length = rest.length();
    while (length != rest.length() + Integer.toString(length).length()) {
      length++;
    }
    return length + rest;
  }

  private static byte[] header(char type, Entry entry) {
    byte[] header = new byte[TarReader.BLOCK];
    Attributes attributes = entry.attributes();
    put(header, 0, entry.path());
    TarUtils.formatLongOctalOrBinaryBytes(attributes.permissions(), header, 100, 8);
    TarUtils.formatLongOctalOrBinaryBytes(Integer.toUnsignedLong(attributes.uid()), header, 108, 8);
    TarUtils.formatLongOctalOrBinaryBytes(Integer.toUnsignedLong(attributes.gid()), header, 116, 8);
    TarUtils.formatLongOctalOrBinaryBytes(entry.size(), header, 124, 12);
    TarUtils.formatLongOctalOrBinaryBytes(attributes.modified(), header, 136, 12);
    put(header, 148, " ".repeat(8) + type);
    put(header, 157, entry.target());
    put(header, 257, "ustar\0" + "00");
    TarUtils.formatLongOctalOrBinaryBytes(attributes.major(), header, 329, 8);
    TarUtils.formatLongOctalOrBinaryBytes(attributes.minor(), header, 337, 8);
    TarUtils.formatCheckSumOctalBytes(TarUtils.computeCheckSum(header), header, 148, 8);
    return header;
  }

  private static void put(byte[] header, int at, String raw) {
    System.arraycopy(Raw.bytes(raw), 0, header, at, Math.min(100, raw.length()));
  }

  private void pad(long size) throws IOException {
    out.write(new byte[(int) (Erofs.roundUp(size, TarReader.BLOCK) - size)]);
  }

  public void finish() throws IOException {
    out.write(new byte[2 * TarReader.BLOCK]);
  }
}

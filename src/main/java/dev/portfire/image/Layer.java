package dev.portfire.image;

import com.google.common.io.ByteSource;
import com.google.common.io.CountingInputStream;
import dev.portfire.model.Bytes;
import dev.portfire.model.Ids;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * A layer on the disk: an id, and entries that have been checked, each followed by its content.
 * Whatever a layer came from, nothing but the writer here has to distrust it.
 */
public final class Layer {
  private static final int MAX_EXTENDED_BYTES = 60_000;

  private Layer() {}

  /** Takes a layer's entries, in order. */
  interface Visitor {
    void visit(Entry entry, Content content) throws IOException;
  }

  /** It is random, so that a step that is run again never passes for its earlier self. */
  public static String id(Path file) throws IOException {
    try (var in = new DataInputStream(Files.newInputStream(file))) {
      return in.readUTF();
    }
  }

  static void read(Path file, Visitor visitor) throws IOException {
    ByteSource source = Content.sourceOf(file);
    var counted = new CountingInputStream(new BufferedInputStream(Files.newInputStream(file)));
    try (var in = new DataInputStream(counted)) {
      in.readUTF();
      while (in.readBoolean()) {
        var entry =
            new Entry(
                Entry.Action.valueOf(in.readUTF()),
                in.readUTF(),
                new Attributes(
                    in.readInt(),
                    in.readInt(),
                    in.readInt(),
                    in.readLong(),
                    in.readInt(),
                    readExtended(in)),
                in.readUTF(),
                in.readLong());
        visitor.visit(entry, Content.within(source, counted.getCount(), entry.size()));
        in.skipNBytes(entry.size());
      }
    }
  }

  private static SortedMap<String, Bytes> readExtended(DataInputStream in) throws IOException {
    SortedMap<String, Bytes> extended = new TreeMap<>();
    for (int count = in.readInt(); count > 0; count--) {
      extended.put(in.readUTF(), Bytes.wrap(in.readNBytes(in.readInt())));
    }
    return extended.isEmpty() ? Collections.emptySortedMap() : extended;
  }

  /** The file is no layer until {@link #finish}. */
  public static final class Writer implements Closeable {
    private final FileOutputStream file;
    private final DataOutputStream out;
    private final Budget budget;

    /** All that is written is spent from the budget. */
    public Writer(Path path, Budget budget) throws IOException {
      this.file = new FileOutputStream(path.toFile());
      this.out = new DataOutputStream(new BufferedOutputStream(file, 64 << 10));
      this.budget = budget;
      out.writeUTF(Ids.next());
    }

    public void add(Entry entry) throws IOException {
      add(entry, InputStream.nullInputStream());
    }

    public void add(Entry entry, InputStream content) throws IOException {
      Attributes attributes = entry.attributes();
      String path = Raw.checked(entry.path());
      check(entry, path);
      budget.spend(512L + path.length() + entry.target().length() + attributes.extendedBytes());
      budget.spend(entry.size());
      out.writeBoolean(true);
      out.writeUTF(entry.action().name());
      out.writeUTF(path);
      out.writeInt(attributes.mode());
      out.writeInt(attributes.uid());
      out.writeInt(attributes.gid());
      out.writeLong(Math.max(0, attributes.modified()));
      out.writeInt(attributes.device());
      out.writeInt(attributes.extended().size());
      for (Map.Entry<String, Bytes> pair : attributes.extended().entrySet()) {
        out.writeUTF(pair.getKey());
        out.writeInt(pair.getValue().length());
        out.write(pair.getValue().array());
      }
      out.writeUTF(
          entry.action() == Entry.Action.HARD_LINK ? Raw.checked(entry.target()) : entry.target());
      out.writeLong(entry.size());
      budget.copy(content, out, entry.size());
    }

    private static void check(Entry entry, String path) throws IOException {
      int kind = entry.attributes().kind();
      String fault = "";
      if (path.isEmpty() && entry.action() != Entry.Action.EMPTY && kind != Attributes.DIRECTORY) {
        fault = "would replace the root";
      } else if (entry.target().length() > Raw.MAX_PATH
          || entry.target().indexOf(0) >= 0
          || (kind == Attributes.LINK && entry.target().isEmpty())) {
        fault = "has a target that is empty, has a NUL, or is over 4,095 bytes";
      } else if (entry.attributes().extendedBytes() > MAX_EXTENDED_BYTES) {
        fault = "has over " + MAX_EXTENDED_BYTES + " bytes of extended attributes";
      } else if (kind != Attributes.LINK
          && entry.action() == Entry.Action.PUT
          && !entry.target().isEmpty()) {
        fault = "has a target, and is no link";
      } else if (entry.size() < 0 || (entry.size() > 0 && kind != Attributes.FILE)) {
        fault = "has an impossible size";
      }
      if (!fault.isEmpty()) {
        throw new IOException(Raw.quote(entry.path()) + " " + fault);
      }
    }

    public void finish() throws IOException {
      out.writeBoolean(false);
      out.flush();
      file.getFD().sync();
    }

    @Override
    public void close() throws IOException {
      file.close();
    }
  }
}

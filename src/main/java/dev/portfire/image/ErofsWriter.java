package dev.portfire.image;

import static java.util.Objects.requireNonNull;

import dev.portfire.model.Bytes;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Writes a tree as an uncompressed erofs, from front to back: the superblock, every inode, and then
 * their data in whole blocks. The same tree gives the same bytes.
 */
public final class ErofsWriter {
  private static final byte[] ZEROS = new byte[Erofs.BLOCK];

  /** A directory entry's type is a kind's place here. */
  private static final List<Integer> KINDS =
      List.of(
          0,
          Attributes.FILE,
          Attributes.DIRECTORY,
          Attributes.CHARACTER_DEVICE,
          Attributes.BLOCK_DEVICE,
          Attributes.PIPE,
          0,
          Attributes.LINK);

  private static final class Place {
    final Node node;
    final Node parent;
    long number;
    long block;
    long size;
    int links;

    Place(Node node, Node parent) {
      this.node = node;
      this.parent = parent;
      links = node.isDirectory() ? 1 : 0;
    }
  }

  private final List<Place> order = new ArrayList<>();
  private final IdentityHashMap<Node, Place> places = new IdentityHashMap<>();
  private final long inodesEnd;
  private final long blocks;

  public ErofsWriter(Tree tree) {
    enter(tree.root(), tree.root());
    long at = Erofs.BLOCK;
    for (Place place : order) {
      place.number = at / Erofs.SLOT;
      at += inodeBytes(place.node);
    }
    inodesEnd = at;
    long next = Math.ceilDiv(at, Erofs.BLOCK);
    for (Place place : order) {
      place.size = sizeOf(place);
      place.block = next;
      next += Math.ceilDiv(place.size, Erofs.BLOCK);
    }
    blocks = next;
  }

  private void enter(Node node, Node parent) {
    if (!places.containsKey(node)) {
      order.add(new Place(node, parent));
      places.put(node, order.getLast());
    }
    placeOf(node).links++;
    for (Node child : node.children.values()) {
      placeOf(node).links += child.isDirectory() ? 1 : 0;
      enter(child, node);
    }
  }

  private Place placeOf(Node node) {
    return requireNonNull(places.get(node));
  }

  private long sizeOf(Place place) {
    if (!place.node.isDirectory()) {
      return place.node.content().size() + place.node.target().length();
    }
    List<SortedMap<String, Node>> pages = pagesOf(place);
    return (pages.size() - 1L) * Erofs.BLOCK
        + pages.getLast().keySet().stream()
            .mapToLong(name -> Erofs.DIRECTORY_ENTRY + name.length())
            .sum();
  }

  /** A directory's entries, block by block. The kernel searches them by halves. */
  private static List<SortedMap<String, Node>> pagesOf(Place directory) {
    SortedMap<String, Node> all = new TreeMap<>(directory.node.children);
    all.put(".", directory.node);
    all.put("..", directory.parent);
    List<SortedMap<String, Node>> pages = new ArrayList<>();
    String first = all.firstKey();
    int used = 0;
    for (String name : all.keySet()) {
      used += Erofs.DIRECTORY_ENTRY + name.length();
      if (used > Erofs.BLOCK) {
        pages.add(all.subMap(first, name));
        first = name;
        used = Erofs.DIRECTORY_ENTRY + name.length();
      }
    }
    pages.add(all.tailMap(first));
    return pages;
  }

  public long bytes() {
    return blocks * Erofs.BLOCK;
  }

  /** Nothing is spent from the budget, but it may stop the work. */
  public void writeTo(OutputStream out, Budget budget) throws IOException {
    out.write(
        buffer(Erofs.BLOCK)
            .putInt(Erofs.SUPERBLOCK_AT, Erofs.MAGIC)
            .put(Erofs.SUPERBLOCK_AT + 12, (byte) Erofs.BLOCK_BITS)
            .putShort(Erofs.SUPERBLOCK_AT + 14, (short) order.getFirst().number)
            .putLong(Erofs.SUPERBLOCK_AT + 16, order.size())
            .putInt(Erofs.SUPERBLOCK_AT + 36, (int) blocks)
            .array());
    for (int i = 0; i < order.size(); i++) {
      out.write(inode(order.get(i), i + 1));
    }
    pad(out, inodesEnd);
    for (Place place : order) {
      if (place.node.isDirectory()) {
        for (SortedMap<String, Node> page : pagesOf(place)) {
          out.write(directoryBlock(page));
        }
      } else if (place.size > 0) {
        out.write(Raw.bytes(place.node.target()));
        try (InputStream content = place.node.content().open()) {
          budget.copy(content, out, place.node.content().size());
        }
        pad(out, place.size);
      }
    }
  }

  private static void pad(OutputStream out, long written) throws IOException {
    out.write(ZEROS, 0, (int) (Erofs.roundUp(written, Erofs.BLOCK) - written));
  }

  private static ByteBuffer buffer(int bytes) {
    return over(new byte[bytes]);
  }

  private static ByteBuffer over(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static int inodeBytes(Node node) {
    int extended = extendedOf(node.attributes()).length;
    return (int) Erofs.roundUp(Erofs.EXTENDED_INODE + extended, Erofs.EXTENDED_INODE);
  }

  private static byte[] inode(Place place, int serial) {
    Attributes attributes = place.node.attributes();
    byte[] extended = extendedOf(attributes);
    return buffer(inodeBytes(place.node))
        .putShort((short) 1) // extended, with its data in plain blocks
        .putShort(
            (short) (extended.length == 0 ? 0 : (extended.length - Erofs.XATTR_HEADER) / 4 + 1))
        .putShort((short) attributes.mode())
        .putShort((short) 0)
        .putLong(place.size)
        .putInt(place.size == 0 ? attributes.device() : (int) place.block)
        .putInt(serial)
        .putInt(attributes.uid())
        .putInt(attributes.gid())
        .putLong(attributes.modified())
        .putInt(0)
        .putInt(place.links)
        .put(Erofs.EXTENDED_INODE, extended)
        .array();
  }

  private static byte[] extendedOf(Attributes attributes) {
    if (attributes.extended().isEmpty()) {
      return new byte[0];
    }
    byte[] room = new byte[Erofs.XATTR_HEADER + attributes.extendedBytes()];
    ByteBuffer out = over(room);
    out.position(Erofs.XATTR_HEADER);
    for (Map.Entry<String, Bytes> pair : attributes.extended().entrySet()) {
      int split = pair.getKey().indexOf('.') + 1;
      byte[] name = Raw.bytes(pair.getKey().substring(split));
      out.put((byte) name.length)
          .put((byte) Erofs.PREFIXES.indexOf(pair.getKey().substring(0, split)))
          .putShort((short) pair.getValue().length())
          .put(name)
          .put(pair.getValue().array());
      out.position((int) Erofs.roundUp(out.position(), 4));
    }
    return Arrays.copyOf(room, out.position());
  }

  private byte[] directoryBlock(SortedMap<String, Node> page) {
    byte[] bytes = new byte[Erofs.BLOCK];
    ByteBuffer block = over(bytes);
    int nameAt = Erofs.DIRECTORY_ENTRY * page.size();
    for (Map.Entry<String, Node> entry : page.entrySet()) {
      block
          .putLong(placeOf(entry.getValue()).number)
          .putShort((short) nameAt)
          .putShort((short) KINDS.indexOf(entry.getValue().attributes().kind()))
          .put(nameAt, Raw.bytes(entry.getKey()));
      nameAt += entry.getKey().length();
    }
    return bytes;
  }
}

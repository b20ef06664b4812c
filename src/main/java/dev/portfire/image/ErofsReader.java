package dev.portfire.image;

import com.google.common.io.ByteSource;
import dev.portfire.model.Bytes;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Reads an image back into a tree. It is only for those that this host's daemon wrote or was
 * shipped with, never for one that a tenant or a guest made.
 */
public final class ErofsReader {
  private static final int PLAIN = 0;
  private static final int INLINE_TAIL = 2;

  private final FileChannel file;
  private final ByteSource source;
  private final Tree tree;
  private final ByteBuffer superblock;
  private final Map<Long, Node> linked = new HashMap<>();

  private ErofsReader(FileChannel file, Path path, Tree tree) throws IOException {
    this.file = file;
    this.source = Content.sourceOf(path);
    this.tree = tree;
    superblock = read(file, Erofs.SUPERBLOCK_AT, 128);
    if (superblock.getInt(0) != Erofs.MAGIC || superblock.get(12) != Erofs.BLOCK_BITS) {
      throw new IOException(path + " is not an erofs with blocks of 4 KiB");
    }
  }

  public static Tree read(Path image, Budget budget) throws IOException {
    try (FileChannel file = FileChannel.open(image)) {
      var reader = new ErofsReader(file, image, new Tree(budget));
      Node root = reader.node(reader.superblock.getChar(14));
      reader.tree.root().change(root.attributes());
      reader.fill(reader.tree.root(), root.content());
      return reader.tree;
    }
  }

  private static ByteBuffer read(FileChannel file, long at, int bytes) throws IOException {
    ByteBuffer buffer = ByteBuffer.allocate(bytes).order(ByteOrder.LITTLE_ENDIAN);
    while (buffer.hasRemaining() && file.read(buffer, at + buffer.position()) > 0) {
      /* the last inode may end before a long one would */
    }
    return buffer.clear();
  }

  private static long blockAt(ByteBuffer fields, int offset) {
    return Integer.toUnsignedLong(fields.getInt(offset)) * Erofs.BLOCK;
  }

  /** A directory's content is its entries. */
  private Node node(long number) throws IOException {
    Node known = linked.get(number);
    if (known != null) {
      return known;
    }
    long at = blockAt(superblock, 40) + number * Erofs.SLOT;
    ByteBuffer inode = read(file, at, Erofs.EXTENDED_INODE);
    boolean wide = (inode.getChar(0) & 1) != 0;
    int layout = (inode.getChar(0) >> 1) & 7;
    if (layout != PLAIN && layout != INLINE_TAIL) {
      throw new IOException("the image is compressed");
    }
    long extendedAt = at + (wide ? Erofs.EXTENDED_INODE : Erofs.SLOT);
    int extendedBytes = inode.getChar(2) == 0 ? 0 : Erofs.XATTR_HEADER + 4 * (inode.getChar(2) - 1);
    long size = wide ? inode.getLong(8) : Integer.toUnsignedLong(inode.getInt(8));
    int kind = Attributes.plain(inode.getChar(4)).kind();
    var attributes =
        new Attributes(
            inode.getChar(4),
            wide ? inode.getInt(24) : inode.getChar(24),
            wide ? inode.getInt(28) : inode.getChar(26),
            wide ? inode.getLong(32) : superblock.getLong(24),
            kind == Attributes.CHARACTER_DEVICE || kind == Attributes.BLOCK_DEVICE
                ? inode.getInt(16)
                : 0,
            extended(read(file, extendedAt, extendedBytes)));
    long inBlocks = layout == PLAIN || size == 0 ? size : (size - 1) / Erofs.BLOCK * Erofs.BLOCK;
    Content content = Content.within(source, blockAt(inode, 16), inBlocks);
    if (inBlocks < size) {
      content = content.then(Content.within(source, extendedAt + extendedBytes, size - inBlocks));
    }
    Node node =
        kind == Attributes.LINK
            ? new Node(attributes, Content.NONE, Raw.of(content.source().read()))
            : new Node(attributes, content, "");
    if (!node.isDirectory() && (wide ? inode.getInt(44) : inode.getChar(6)) > 1) {
      linked.put(number, node);
    }
    return node;
  }

  private static SortedMap<String, Bytes> extended(ByteBuffer in) {
    SortedMap<String, Bytes> extended = new TreeMap<>();
    for (int at = Erofs.XATTR_HEADER; at < in.limit(); ) {
      byte[] name = new byte[Byte.toUnsignedInt(in.get(at))];
      byte[] value = new byte[in.getChar(at + 2)];
      in.get(at + 4, name).get(at + 4 + name.length, value);
      extended.put(Erofs.PREFIXES.get(in.get(at + 1)) + Raw.of(name), Bytes.wrap(value));
      at += (int) Erofs.roundUp(4L + name.length + value.length, 4);
    }
    return extended.isEmpty() ? Collections.emptySortedMap() : extended;
  }

  private void fill(Node directory, Content entries) throws IOException {
    for (long start = 0; start < entries.size(); start += Erofs.BLOCK) {
      byte[] bytes = entries.source().slice(start, Erofs.BLOCK).read();
      ByteBuffer block = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
      String names = Raw.of(bytes);
      for (int at = 0, end = block.getChar(8); at < end; at += Erofs.DIRECTORY_ENTRY) {
        int next = at + Erofs.DIRECTORY_ENTRY;
        String name =
            names.substring(
                    block.getChar(at + 8), next < end ? block.getChar(next + 8) : bytes.length)
                .split("\0", 2)[0];
        if (!name.equals(".") && !name.equals("..")) {
          add(directory, name, node(block.getLong(at)));
        }
      }
    }
  }

  private void add(Node directory, String name, Node found) throws IOException {
    Node node = found.isDirectory() ? new Node(found.attributes(), Content.NONE, "") : found;
    tree.attach(directory, name, node);
    if (found.isDirectory()) {
      fill(node, found.content());
    }
  }
}

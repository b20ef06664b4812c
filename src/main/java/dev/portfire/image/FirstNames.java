package dev.portfire.image;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Where each file with several names was first seen. Past 32 MiB of them, names become copies. */
public final class FirstNames {
  private final Map<Object, String> paths = new HashMap<>();
  private long room = 32 << 20;

  /** Null if this is the first. */
  public @Nullable String of(Object inode, String path) {
    String first = paths.get(inode);
    if (first == null && room > 0) {
      room -= path.length() + 200L;
      paths.put(inode, path);
    }
    return first;
  }

  public @Nullable String ofNode(Node node, String path) {
    return node.names > 1 ? of(node, path) : null;
  }
}

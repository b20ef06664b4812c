package dev.portfire.image;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** An image as a tar for a host's directory, where an OCI runtime will find its root. */
public final class PlainCopy {
  /** What the bundle lends the agent is mounted in here. */
  private static final String LENT = ".portfire";

  private static final int LAST_ID = 65_535;
  private static final int NOBODY = 65_534;
  private static final int SET_ID = 06000;

  private PlainCopy() {}

  /** The image must be one that this host's daemon wrote or was shipped with. */
  public static void write(Path image, OutputStream out) throws IOException {
    Budget unlimited = _ -> {};
    Tree tree = ErofsReader.read(image, unlimited);
    tree.root().walk("", (_, node) -> disarm(node));
    furnish(tree);
    TarWriter.write(tree, out, unlimited);
  }

  /** No device, no set-id bit, no capability, and no owner beyond those that are mapped. */
  private static void disarm(Node node) {
    if (node.isDirectory()) {
      node.children
          .values()
          .removeIf(
              child -> child.is(Attributes.CHARACTER_DEVICE) || child.is(Attributes.BLOCK_DEVICE));
    }
    Attributes given = node.attributes();
    node.change(
        new Attributes(
            given.mode() & ~SET_ID,
            mapped(given.uid()),
            mapped(given.gid()),
            given.modified(),
            0,
            Collections.emptySortedMap()));
  }

  private static int mapped(int id) {
    return id >= 0 && id <= LAST_ID ? id : NOBODY;
  }

  /** The root will be read-only, so all that is mounted over must be there. */
  private static void furnish(Tree tree) throws IOException {
    Optional<Node> layout = tree.findLink("dev/layout");
    tree.remove("dev");
    tree.remove(LENT);
    tree.makeDirectory("dev");
    Node lent = tree.makeDirectory(LENT);
    lent.change(lent.attributes().withPermissions(0700));
    tree.makeDirectory(LENT + "/io");
    tree.makeDirectory(LENT + "/cgroup");
    if (layout.isPresent()) {
      tree.put(LENT + "/layout", layout.get());
    }
    for (String file : List.of(LENT + "/agent", LENT + "/stat.so", "etc/ld.so.preload")) {
      if (tree.find(file).filter(node -> node.is(Attributes.FILE)).isEmpty()) {
        tree.put(file, new Node(Attributes.plain(Attributes.FILE | 0644), Content.NONE, ""));
      }
    }
  }
}

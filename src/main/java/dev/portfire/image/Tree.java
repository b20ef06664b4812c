package dev.portfire.image;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A root file system in memory, without its files' content. Links are followed as in a chroot. */
public final class Tree {
  /** The most heap that one takes. It is room for about 500,000 entries. */
  public static final long MAX_MIB = 192;

  private static final int NODE_BYTES = 380;
  private static final int MAX_LINKS = 40;
  private static final int MAX_DEPTH = 256;
  private static final int MAX_PATH = 4095;

  private final Node root = Node.directory();
  private final Budget budget;
  private long weight;

  /** Nothing is spent from the budget, but it may stop the work. */
  public Tree(Budget budget) {
    this.budget = budget;
  }

  public Node root() {
    return root;
  }

  /** A whiteout hides only what lower layers have, wherever it stands among its own's entries. */
  public void apply(Path layer) throws IOException {
    Layer.read(layer, (entry, _) -> hide(entry));
    Layer.read(layer, this::add);
  }

  /** It follows no link, since the same layer may put a directory in that link's place. */
  private void hide(Entry entry) throws IOException {
    budget.spend(0);
    boolean all = entry.action() == Entry.Action.EMPTY;
    if (all || entry.action() == Entry.Action.REMOVE) {
      Node directory = at(Raw.names(all ? entry.path() : Raw.parent(entry.path())));
      if (directory != null && directory.isDirectory()) {
        if (all) {
          directory.children.clear();
        } else {
          directory.children.remove(Raw.last(entry.path()));
        }
      }
    }
  }

  private void add(Entry entry, Content content) throws IOException {
    switch (entry.action()) {
      case PUT -> put(entry.path(), new Node(entry.attributes(), content, entry.target()));
      case HARD_LINK ->
          put(
              entry.path(),
              findLink(entry.target())
                  .filter(node -> !node.isDirectory())
                  .orElseThrow(
                      () ->
                          new IOException(
                              Raw.quote(entry.path())
                                  + " is a hard link to "
                                  + Raw.quote(entry.target())
                                  + ", which is no file of the image")));
      case REMOVE, EMPTY -> {}
    }
  }

  /** A directory takes the place of another's attributes, and keeps what is in it. */
  public void put(String path, Node node) throws IOException {
    Node parent = makeDirectory(Raw.parent(path));
    String name = Raw.last(path);
    Node old = path.isEmpty() ? root : parent.children.get(name);
    if (old != null && old.isDirectory() && node.isDirectory()) {
      old.change(node.attributes());
      weigh(node.attributes().extendedBytes());
    } else {
      attach(parent, name, node);
    }
  }

  void attach(Node parent, String name, Node node) throws IOException {
    weigh(
        NODE_BYTES
            + name.length()
            + node.target().length()
            + node.attributes().extendedBytes()
            + 100L * node.attributes().extended().size());
    parent.children.put(name, node);
    node.names++;
  }

  private void weigh(long bytes) throws IOException {
    budget.weigh(bytes);
    weight += bytes;
    if (weight > MAX_MIB << 20) {
      throw new IOException("there are too many files: about 500,000 fit, over all layers");
    }
  }

  /** With its parents, or returns the one that is there. */
  public Node makeDirectory(String path) throws IOException {
    Node node = root;
    for (String name : follow(path)) {
      if (!node.children.containsKey(name)) {
        attach(node, name, Node.directory());
      }
      node = requireNonNull(node.children.get(name));
      if (!node.isDirectory()) {
        throw new IOException(
            Raw.quote("/" + path) + " cannot be a directory, since a file is in its way");
      }
    }
    return node;
  }

  public void remove(String path) throws IOException {
    find(Raw.parent(path))
        .filter(Node::isDirectory)
        .ifPresent(parent -> parent.children.remove(Raw.last(path)));
  }

  /** Where a path leads, whether or not anything is there. */
  public String resolve(String path) throws IOException {
    return String.join("/", follow(path));
  }

  public Optional<Node> find(String path) throws IOException {
    return Optional.ofNullable(at(follow(path)));
  }

  /** A link at the path's end is not followed. */
  public Optional<Node> findLink(String path) throws IOException {
    return path.isEmpty()
        ? Optional.of(root)
        : find(Raw.parent(path)).map(parent -> parent.children.get(Raw.last(path)));
  }

  /** Empty if no file is there. */
  public Optional<byte[]> read(String path, int limit) throws IOException {
    Optional<Node> file = find(path).filter(node -> node.is(Attributes.FILE));
    if (file.isEmpty()) {
      return Optional.empty();
    }
    if (file.get().content().size() > limit) {
      throw new IOException(Raw.quote(path) + " is over " + limit + " bytes");
    }
    try (InputStream in = file.get().content().open()) {
      return Optional.of(in.readAllBytes());
    }
  }

  private @Nullable Node at(List<String> names) {
    Node node = root;
    for (int i = 0; i < names.size() && node != null; i++) {
      node = node.children.get(names.get(i));
    }
    return node;
  }

  private List<String> follow(String path) throws IOException {
    budget.spend(0);
    List<String> way = new ArrayList<>();
    List<Node> nodes = new ArrayList<>(List.of(root)); // shorter than the way past what exists
    Deque<String> ahead = new ArrayDeque<>(Raw.names(path));
    for (int links = 0; !ahead.isEmpty(); ) {
      String name = ahead.pop();
      Node next = nodes.size() > way.size() ? nodes.getLast().children.get(name) : null;
      if (name.equals("..")) {
        shorten(way, nodes, Math.max(0, way.size() - 1));
      } else if (next != null && next.is(Attributes.LINK)) {
        if (++links > MAX_LINKS) {
          throw new IOException(Raw.quote("/" + path) + " leads through too many links");
        }
        Raw.names(next.target()).reversed().forEach(ahead::push);
        shorten(way, nodes, next.target().startsWith("/") ? 0 : way.size());
      } else if (way.size() == MAX_DEPTH || name.length() > 255) {
        throw new IOException(
            Raw.quote("/" + path) + " is over " + MAX_DEPTH + " deep, or leads to too long a name");
      } else {
        way.add(name);
        if (next != null) {
          nodes.add(next);
        }
      }
    }
    if (way.stream().mapToInt(name -> name.length() + 1).sum() > MAX_PATH) {
      throw new IOException(
          Raw.quote("/" + path) + " leads to a path of over " + MAX_PATH + " bytes");
    }
    return way;
  }

  private static void shorten(List<String> way, List<Node> nodes, int length) {
    way.subList(length, way.size()).clear();
    nodes.subList(Math.min(length + 1, nodes.size()), nodes.size()).clear();
  }
}

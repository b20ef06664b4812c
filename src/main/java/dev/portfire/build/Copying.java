package dev.portfire.build;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.ByteSource;
import com.google.re2j.Pattern;
import dev.portfire.image.Attributes;
import dev.portfire.image.Budget;
import dev.portfire.image.Content;
import dev.portfire.image.Entry;
import dev.portfire.image.FirstNames;
import dev.portfire.image.Layer;
import dev.portfire.image.Node;
import dev.portfire.image.Raw;
import dev.portfire.image.Tree;
import dev.portfire.model.Digests;
import dev.portfire.model.Text;
import dev.portfire.storage.Ciphers;
import java.io.IOException;
import java.io.InputStream;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Writes the layer of a COPY, an ADD or a WORKDIR, and a key that stands for it. */
final class Copying {
  private static final int MAX_MATCHES = 100_000;
  private static final int MAX_MATCHED_BYTES = 16 << 20;

  private final Tree into;
  private final Layer.Writer layer;
  private final UnaryOperator<Attributes> owner;
  private final MessageDigest key = Ciphers.sha256();
  private final Set<String> made = new HashSet<>();

  /** Something to copy, under the name that it keeps in a directory. */
  record Source(String name, Node node) {
    static Source of(String name, ByteSource content, int permissions) throws IOException {
      return new Source(
          Raw.of(name),
          new Node(
              Attributes.plain(Attributes.FILE | permissions),
              new Content(content, content.size()),
              ""));
    }
  }

  /**
   * @param owner is applied to the directories that are made on the way
   */
  Copying(Tree into, Layer.Writer layer, UnaryOperator<Attributes> owner) {
    this.into = into;
    this.layer = layer;
    this.owner = owner;
  }

  /** A path from the root, with its dots worked out. Those that climb too far stop there. */
  static String clean(String path) {
    List<String> names = new ArrayList<>();
    for (String name : Raw.names(path)) {
      if (!name.equals("..")) {
        names.add(name);
      } else if (!names.isEmpty()) {
        names.removeLast();
      }
    }
    return String.join("/", names);
  }

  /** A link that is named is followed, within its own tree. A pattern may match nothing. */
  static List<Source> find(Tree tree, String wanted, Budget budget) throws IOException {
    List<String> paths = List.of("");
    for (String name : Raw.names(clean(wanted))) {
      List<String> next = new ArrayList<>();
      long bytes = 0;
      Pattern pattern = Wildcards.hasAny(name) ? Wildcards.compile(name) : null;
      for (String path : paths) {
        Set<String> children =
            tree.find(path).map(node -> node.children().keySet()).orElse(Set.of());
        for (String child : pattern == null ? Set.of(Raw.of(name)) : children) {
          budget.spend(0);
          if (pattern == null ? children.contains(child) : pattern.matches(Raw.text(child))) {
            next.add(Raw.join(path, child));
            bytes += next.getLast().length();
          }
          if (next.size() > MAX_MATCHES || bytes > MAX_MATCHED_BYTES) {
            throw new IOException(
                Text.quote(wanted) + " matches over " + MAX_MATCHES + " paths, or 16 MiB of them");
          }
        }
      }
      paths = next;
    }
    List<Source> found = new ArrayList<>();
    for (String path : paths) {
      tree.find(path).ifPresent(node -> found.add(new Source(Raw.last(path), node)));
    }
    return found;
  }

  /** With its parents. Returns where it really is. */
  String makeDirectory(String path) throws IOException {
    String real = into.resolve(path);
    Optional<Node> there = into.find(real);
    if (there.isPresent() && !there.get().isDirectory()) {
      throw new IOException(Raw.quote("/" + path) + " is not a directory");
    }
    if (there.isEmpty() && made.add(real)) {
      makeDirectory(Raw.parent(real));
      add(
          Entry.put(real, owner.apply(Attributes.plain(Attributes.DIRECTORY | 0755)), "", 0),
          InputStream.nullInputStream());
    }
    return real;
  }

  /**
   * Of a directory, only what is in it.
   *
   * @param isDirectory whether the destination is to be one, even if it is not there
   */
  void copy(
      Source source, String destination, boolean isDirectory, UnaryOperator<Attributes> change)
      throws IOException {
    String top;
    if (source.node().isDirectory()) {
      top = makeDirectory(destination);
    } else if (isDirectory || into.find(destination).filter(Node::isDirectory).isPresent()) {
      top = Raw.join(makeDirectory(destination), source.name());
    } else {
      top = Raw.join(makeDirectory(Raw.parent(destination)), Raw.last(destination));
    }
    var copied = new FirstNames();
    source
        .node()
        .walk(
            top,
            (path, node) -> {
              boolean overDirectory = into.findLink(path).filter(Node::isDirectory).isPresent();
              boolean overLink =
                  node.isDirectory()
                      && !overDirectory
                      && into.find(path).filter(Node::isDirectory).isPresent();
              if (overLink || (node.isDirectory() && path.equals(top))) {
                return; // the destination stays as it is, and so does a link to a directory
              }
              if (overDirectory && !node.isDirectory()) {
                throw new IOException(
                    "a file would replace the directory " + Raw.quote("/" + path));
              }
              put(path, node, copied.ofNode(node, path), change);
            });
  }

  private void put(
      String path, Node node, @Nullable String earlier, UnaryOperator<Attributes> change)
      throws IOException {
    if (earlier != null) {
      add(Entry.of(Entry.Action.HARD_LINK, path, earlier), InputStream.nullInputStream());
      return;
    }
    try (InputStream content = node.content().open()) {
      add(
          Entry.put(path, change.apply(node.attributes()), node.target(), node.content().size()),
          content);
    }
  }

  /** Times are left out of the key, so that a fresh checkout of the same files finds the cache. */
  private void add(Entry entry, InputStream content) throws IOException {
    Attributes attributes = entry.attributes();
    List<Object> fields =
        new ArrayList<>(
            List.of(
                entry.action(),
                entry.path(),
                entry.target(),
                entry.size(),
                attributes.mode(),
                attributes.uid(),
                attributes.gid(),
                attributes.device(),
                attributes.extended().size()));
    attributes
        .extended()
        .forEach((name, value) -> fields.add(name + "\0" + Arrays.toString(value.array())));
    fields.forEach(field -> key.update((field + "\0").getBytes(UTF_8)));
    layer.add(entry, new DigestInputStream(content, key));
  }

  String key() {
    return Digests.hex(key);
  }
}

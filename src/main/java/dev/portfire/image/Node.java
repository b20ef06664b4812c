package dev.portfire.image;

import java.io.IOException;
import java.util.Collections;
import java.util.SortedMap;
import java.util.TreeMap;

/** An inode of a tree. Hard links are the same node in several places. */
public final class Node {
  private final Content content;
  private final String target;
  final SortedMap<String, Node> children;
  private Attributes attributes;

  /** How many it has been given, of which some may be gone. */
  int names;

  public Node(Attributes attributes, Content content, String target) {
    this.attributes = attributes;
    this.content = content;
    this.target = target;
    children =
        attributes.kind() == Attributes.DIRECTORY ? new TreeMap<>() : Collections.emptySortedMap();
  }

  static Node directory() {
    return new Node(Attributes.plain(Attributes.DIRECTORY | 0755), Content.NONE, "");
  }

  public Attributes attributes() {
    return attributes;
  }

  /** The kind must stay as it is. */
  public void change(Attributes next) {
    attributes = next;
  }

  public Content content() {
    return content;
  }

  public String target() {
    return target;
  }

  public SortedMap<String, Node> children() {
    return Collections.unmodifiableSortedMap(children);
  }

  public boolean is(int kind) {
    return attributes.kind() == kind;
  }

  public boolean isDirectory() {
    return is(Attributes.DIRECTORY);
  }

  /** Takes nodes, each before those under it. */
  public interface Visitor {
    void visit(String path, Node node) throws IOException;
  }

  /** This one at that path, and all under it, in the order of their names. */
  public void walk(String path, Visitor visitor) throws IOException {
    visitor.visit(path, this);
    for (var child : children.entrySet()) {
      child.getValue().walk(Raw.join(path, child.getKey()), visitor);
    }
  }
}

package dev.portfire.image;

/**
 * One change in a layer.
 *
 * @param target of a link of either kind
 * @param size of a file's content
 */
public record Entry(Action action, String path, Attributes attributes, String target, long size) {
  /** What it does at its path. Layers on the disk hold the names. */
  public enum Action {
    PUT,
    HARD_LINK,
    /** Removes what lower layers have there. */
    REMOVE,
    /** Removes what lower layers have in that directory. */
    EMPTY
  }

  public static Entry put(String path, Attributes attributes, String target, long size) {
    return new Entry(Action.PUT, path, attributes, target, size);
  }

  public static Entry of(Action action, String path, String target) {
    return new Entry(action, path, Attributes.plain(0), target, 0);
  }
}

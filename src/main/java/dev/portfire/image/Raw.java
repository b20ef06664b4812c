package dev.portfire.image;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Text;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/** Raw names and paths. */
public final class Raw {
  static final int MAX_PATH = 4095;
  private static final int MAX_NAME = 255;

  private Raw() {}

  public static String of(String text) {
    return of(text.getBytes(UTF_8));
  }

  public static String of(byte[] bytes) {
    return new String(bytes, ISO_8859_1);
  }

  static byte[] bytes(String raw) {
    return raw.getBytes(ISO_8859_1);
  }

  public static String text(String raw) {
    return new String(bytes(raw), UTF_8);
  }

  public static String quote(String raw) {
    return Text.quote(text(raw));
  }

  /** Without those that are empty or a dot. */
  public static List<String> names(String path) {
    return Arrays.stream(path.split("/", -1))
        .filter(name -> !name.isEmpty() && !name.equals("."))
        .toList();
  }

  /** The form in which a layer keeps a path: from the root, with no slash at either end. */
  static String checked(String path) throws IOException {
    List<String> names = names(path);
    if (names.contains("..")) {
      throw new IOException(quote(path) + " climbs out of the tree");
    }
    if (path.length() > MAX_PATH
        || path.indexOf(0) >= 0
        || names.stream().anyMatch(name -> name.length() > MAX_NAME)) {
      throw new IOException(
          quote(path) + " has a NUL, over 4,095 bytes, or over 255 bytes in one name");
    }
    return String.join("/", names);
  }

  public static String join(String directory, String name) {
    return directory.isEmpty() || name.isEmpty() ? directory + name : directory + "/" + name;
  }

  public static String parent(String path) {
    return path.substring(0, Math.max(0, path.lastIndexOf('/')));
  }

  public static String last(String path) {
    return path.substring(path.lastIndexOf('/') + 1);
  }
}

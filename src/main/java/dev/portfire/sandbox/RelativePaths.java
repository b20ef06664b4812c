package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.Arrays;
import java.util.List;

/** The rule for paths that cross into or out of a guest's working directory. */
public final class RelativePaths {
  private static final int MAX_BYTES = 1024;
  private static final int MAX_NAME_BYTES = 255;

  private RelativePaths() {}

  /** The path without empty or {@code .} parts. */
  public static String check(String field, String path) {
    if (path.getBytes(UTF_8).length > MAX_BYTES) {
      throw Refusal.invalid(field, "is over " + MAX_BYTES + " bytes");
    }
    List<String> names =
        Arrays.stream(path.split("/", -1))
            .filter(name -> !name.isEmpty() && !name.equals("."))
            .toList();
    if (path.startsWith("/")) {
      throw Refusal.invalid(
          field, Text.quote(path) + " is absolute, but must be relative to the working directory");
    }
    if (names.contains("..")) {
      throw Refusal.invalid(field, Text.quote(path) + " must not climb with ..");
    }
    if (names.isEmpty() || path.indexOf(0) >= 0) {
      throw Refusal.invalid(field, Text.quote(path) + " is not a file's name");
    }
    if (names.stream().anyMatch(name -> name.getBytes(UTF_8).length > MAX_NAME_BYTES)) {
      throw Refusal.invalid(field, "has a part of over " + MAX_NAME_BYTES + " bytes");
    }
    return String.join("/", names);
  }

  /** Whether a client could join this to a directory of its own, and stay inside. */
  static boolean staysInside(String path) {
    return !path.startsWith("/") && !("/" + path + "/").contains("/../");
  }
}

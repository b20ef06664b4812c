package dev.portfire.template;

import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The templates that rootfs/recipes can make. */
public final class Shipped {
  /** The template for each language that the base template lacks. */
  public static final Map<String, String> BY_LANGUAGE =
      new TreeMap<>(
          Map.of(
              "javascript", "javascript",
              "typescript", "javascript",
              "c", "c",
              "cpp", "cpp",
              "go", "go",
              "java", "java",
              "wasm", "wasm"));

  /** For cells, under the name that E2B's clients ask for. */
  public static final String INTERPRETER = "code-interpreter-v1";

  public static final List<String> NAMES =
      Stream.concat(Stream.of("data-science", INTERPRETER), BY_LANGUAGE.values().stream())
          .distinct()
          .toList();

  private Shipped() {}

  /** With its dot, in lower case. Empty if there is none. */
  public static String extensionOf(String file) {
    int dot = file.lastIndexOf('.');
    return dot > file.lastIndexOf('/') ? file.substring(dot).toLowerCase(Locale.ROOT) : "";
  }

  public static Optional<String> languageOf(String extension) {
    return Optional.ofNullable(
        switch (extension) {
          case ".py" -> "python";
          case ".sh", ".bash" -> "bash";
          case ".js", ".mjs", ".cjs" -> "javascript";
          case ".ts", ".mts", ".cts" -> "typescript";
          case ".cpp", ".cc", ".cxx", ".c++" -> "cpp";
          case ".c", ".go", ".java", ".wasm" -> extension.substring(1);
          default -> null;
        });
  }

  /** By its own name, or by one of its languages. */
  public static Optional<String> find(String name) {
    String word = name.toLowerCase(Locale.ROOT);
    return NAMES.contains(word) ? Optional.of(word) : Optional.ofNullable(BY_LANGUAGE.get(word));
  }
}

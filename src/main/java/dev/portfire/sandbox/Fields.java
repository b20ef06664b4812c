package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Checks the fields that requests for runs and for sandboxes share. */
public final class Fields {
  /** Linux allows 128 KiB for one string. It also counts a pointer for each. */
  private static final int MAX_STRING_BYTES = (128 << 10) - 1;

  private static final int MAX_COMMAND_LINE_BYTES = 512 << 10;
  private static final int MAX_METADATA_BYTES = 64 << 10;

  private Fields() {}

  public static Optional<Bytes> either(String field, @Nullable String text, @Nullable Bytes bytes) {
    if (text != null && bytes != null) {
      throw Refusal.invalid(field, "cannot be given together with " + field + "_base64");
    }
    return text != null ? Optional.of(Bytes.utf8(text)) : Optional.ofNullable(bytes);
  }

  public static List<String> strings(String field, @Nullable List<String> values) {
    List<String> strings = requireNonNullElse(values, List.of());
    for (int i = 0; i < strings.size(); i++) {
      checkString(field + "[" + i + "]", strings.get(i));
    }
    return strings;
  }

  private static void checkString(String field, String value) {
    if (value.indexOf(0) >= 0) {
      throw Refusal.invalid(field, "must not contain NUL");
    }
    if (bytes(value) > MAX_STRING_BYTES) {
      throw Refusal.of(
          ErrorCode.REQUEST_TOO_LARGE, field, "is over " + MAX_STRING_BYTES + " bytes");
    }
  }

  private static long bytes(String text) {
    return text.getBytes(UTF_8).length;
  }

  public static Map<String, String> variables(@Nullable Map<String, String> env) {
    Map<String, String> variables = requireNonNullElse(env, Map.of());
    variables.forEach(
        (name, value) -> {
          if (name.isEmpty() || name.contains("=") || !Text.isWellFormed(name)) {
            throw Refusal.invalid("env", Text.quote(name) + " is not a variable's name");
          }
          checkString("env." + Text.printable(name, 100), name + "=" + value);
        });
    return variables;
  }

  private static long size(@Nullable Map<String, String> map) {
    return map == null
        ? 0
        : map.entrySet().stream()
            .mapToLong(entry -> bytes(entry.getKey()) + bytes(entry.getValue()) + 10)
            .sum();
  }

  public static Map<String, String> metadata(@Nullable Map<String, String> metadata) {
    if (size(metadata) > MAX_METADATA_BYTES) {
      throw Refusal.of(
          ErrorCode.REQUEST_TOO_LARGE, "metadata", "is over " + MAX_METADATA_BYTES + " bytes");
    }
    if (metadata != null && !metadata.keySet().stream().allMatch(Text::isWellFormed)) {
      throw Refusal.invalid("metadata", "a key has half of a surrogate pair");
    }
    return requireNonNullElse(metadata, Map.of());
  }

  public static void checkCommandLine(
      String field, @Nullable Map<String, String> env, List<String> words) {
    if (size(env) + words.stream().mapToLong(word -> bytes(word) + 9).sum()
        > MAX_COMMAND_LINE_BYTES) {
      throw Refusal.of(
          ErrorCode.REQUEST_TOO_LARGE,
          field,
          "with command and env, they total over " + MAX_COMMAND_LINE_BYTES + " bytes");
    }
  }

  static boolean isTrue(@Nullable Boolean flag) {
    return flag != null && flag;
  }

  static String string(String field, String value) {
    checkString(field, value);
    return value;
  }
}

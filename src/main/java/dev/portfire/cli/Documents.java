package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.model.Disk;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.run.Json;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A request's fields, from a file of JSON and from options. */
final class Documents {
  private static final int MAX_BYTES = 1 << 20;

  private Documents() {}

  /** A dash is stdin. */
  static String text(Path file) throws IOException {
    return Disk.readText(file.toString().equals("-") ? Path.of("/dev/stdin") : file, MAX_BYTES);
  }

  /** As strictly as the API reads, or a key given twice would lose a list of rules in silence. */
  static Map<String, Object> read(@Nullable Path file) throws IOException {
    if (file == null) {
      return new HashMap<>();
    }
    try {
      Map<String, Object> fields =
          new HashMap<>(
              Trees.read(
                  Json.read(new ByteArrayInputStream(text(file).getBytes(UTF_8)), ObjectNode.class)
                      .toString()));
      fields.values().removeIf(Objects::isNull);
      return fields;
    } catch (Refusal refusal) {
      throw new SetupException(file + ": " + refusal.getMessage(), refusal);
    }
  }

  /** Leaves out what was not given. */
  static void add(Map<String, Object> fields, String name, @Nullable Object value) {
    if (value != null
        && !(value instanceof List<?> list && list.isEmpty())
        && fields.putIfAbsent(name, value) != null
        && !value.equals(fields.get(name))) {
      throw new SetupException(name + " is given both in the file and by an option");
    }
  }
}

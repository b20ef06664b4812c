package dev.portfire.cli;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.jr.ob.JSON;
import dev.portfire.model.Text;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** JSON as maps and lists. The full Jackson would take longer to load than a run takes. */
final class Trees {
  private static final JSON CODEC =
      JSON.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
                  .build())
          .enable(JSON.Feature.WRITE_NULL_PROPERTIES)
          .enable(JSON.Feature.USE_BIG_DECIMAL_FOR_FLOATS)
          .disable(JSON.Feature.USE_DEFERRED_MAPS)
          .build();

  private Trees() {}

  static byte[] write(Map<String, ?> tree) throws IOException {
    return CODEC.asBytes(tree);
  }

  /** For output, which may go to a terminal. JSON itself escapes only some control characters. */
  static String line(Object tree) throws IOException {
    return Text.spelledOut(CODEC.asString(tree));
  }

  static String pretty(Object tree) throws IOException {
    return CODEC.with(JSON.Feature.PRETTY_PRINT_OUTPUT).asString(tree);
  }

  /** Fields from names and values in turn. A value may be null. */
  static Map<String, @Nullable Object> of(@Nullable Object... pairs) {
    Map<String, @Nullable Object> fields = new LinkedHashMap<>();
    for (int i = 0; i < pairs.length; i += 2) {
      fields.put(String.valueOf(pairs[i]), pairs[i + 1]);
    }
    return fields;
  }

  /** What is at a path such as {@code usage.wall_ms}. */
  static Optional<Object> at(Object tree, String path) {
    Optional<Object> found = Optional.of(tree);
    for (String name : path.split("\\.", -1)) {
      found = found.map(node -> node instanceof Map<?, ?> fields ? fields.get(name) : null);
    }
    return found;
  }

  static List<?> list(Object tree, String path) {
    return at(tree, path).orElse(List.of()) instanceof List<?> list ? list : List.of();
  }

  static Map<String, Object> read(String json) throws IOException {
    return CODEC.mapFrom(json);
  }

  static long number(Object tree, String path) {
    return at(tree, path).orElse(0) instanceof Number number ? number.longValue() : 0;
  }
}

package dev.portfire.cli;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.jr.ob.JSON;
import java.io.IOException;
import java.util.Map;

/** JSON as maps and lists. The full Jackson would take longer to load than a run takes. */
final class Trees {
  private static final JSON CODEC =
      JSON.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder().maxStringLength(Integer.MAX_VALUE).build())
                  .build())
          .enable(JSON.Feature.WRITE_NULL_PROPERTIES)
          .disable(JSON.Feature.USE_DEFERRED_MAPS)
          .build();

  private Trees() {}

  static byte[] write(Map<String, ?> tree) throws IOException {
    return CODEC.asBytes(tree);
  }

  static Map<String, Object> read(String json) throws IOException {
    return CODEC.mapFrom(json);
  }
}

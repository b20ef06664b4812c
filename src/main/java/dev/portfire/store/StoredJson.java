package dev.portfire.store;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.util.Optional;

/** The form in which records are stored. */
public final class StoredJson {
  private static final JsonMapper MAPPER =
      JsonMapper.builder()
          .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .build();

  private StoredJson() {}

  public static String write(Object value) {
    return tree(value).toString();
  }

  public static JsonNode tree(Object value) {
    return MAPPER.valueToTree(value);
  }

  public static <T> Optional<T> tryRead(String json, Class<T> type) {
    try {
      return Optional.ofNullable(MAPPER.readValue(json, type));
    } catch (JsonProcessingException e) {
      return Optional.empty();
    }
  }

  public static <T> T read(String json, Class<T> type) {
    return tryRead(json, type)
        .orElseThrow(
            () ->
                new Refusal(
                    ErrorCode.STORAGE_UNAVAILABLE,
                    "a stored " + type.getSimpleName() + " is damaged"));
  }
}

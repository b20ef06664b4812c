package dev.portfire.run;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.StreamWriteFeature;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.exc.InvalidNullException;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.io.CharConversionException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.CharacterCodingException;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The API's JSON. Reading is strict: nothing is coerced or ignored, and errors name the field. */
public final class Json {
  /** Room for the most files that a request may have, each with every field. */
  private static final int MAX_TOKENS = 200_000;

  private static final int MAX_DEPTH = 32;

  private static final JsonMapper MAPPER =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder()
                          .maxStringLength(RunRequest.MAX_BYTES)
                          .maxTokenCount(MAX_TOKENS)
                          .maxNestingDepth(MAX_DEPTH)
                          .maxNumberLength(100)
                          .build())
                  .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                  .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                  .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
                  .disable(StreamWriteFeature.FLUSH_PASSED_TO_STREAM)
                  .build())
          .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
          .disable(SerializationFeature.FLUSH_AFTER_WRITE_VALUE)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .defaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL))
          .addModule(Scalars.module())
          .build();

  private static final JsonMapper CANONICAL =
      JsonMapper.builder()
          .addModule(Scalars.module())
          .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
          .defaultPropertyInclusion(JsonInclude.Value.construct(JsonInclude.Include.NON_NULL, null))
          .build();

  private Json() {}

  /** An {@link IOException} is the stream's own failure. */
  public static <T> T read(InputStream body, Class<T> type) throws IOException {
    try {
      T request = MAPPER.readValue(body, type);
      if (request == null) {
        throw Refusal.invalid("request", "must be an object");
      }
      return request;
    } catch (JsonProcessingException e) {
      throw refusal(e);
    } catch (CharConversionException | CharacterCodingException e) {
      throw new Refusal(ErrorCode.MALFORMED_JSON, "the request is not UTF-8", e);
    }
  }

  public static <T> T read(JsonNode tree, Class<T> type) {
    try {
      return MAPPER.treeToValue(tree, type);
    } catch (JsonProcessingException e) {
      throw refusal(e);
    }
  }

  public static void write(Object value, OutputStream out) throws IOException {
    MAPPER.writeValue(out, value);
  }

  public static JsonNode tree(Object value) {
    return MAPPER.valueToTree(value);
  }

  /**
   * The same for equal requests, however they were laid out, and whatever fields a release adds.
   */
  static String digest(RunRequest request) {
    MessageDigest digest = Digests.sha256();
    try {
      CANONICAL.writeValue(
          new DigestOutputStream(OutputStream.nullOutputStream(), digest), request);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Digests.hex(digest);
  }

  private static Refusal refusal(JsonProcessingException failure) {
    String field = failure instanceof JsonMappingException mapping ? fieldOf(mapping) : "request";
    Throwable cause =
        failure instanceof JsonMappingException && failure.getCause() != null
            ? failure.getCause()
            : failure;
    return switch (cause) {
      case Refusal refusal -> refusal;
      case Scalars.Complaint complaint -> Refusal.invalid(field, Text.cause(complaint));
      case StreamConstraintsException e when e.getOriginalMessage().contains("Token count") ->
          Refusal.of(
              ErrorCode.REQUEST_TOO_LARGE,
              field.replaceFirst("[.\\[].*", ""),
              "the request has over " + MAX_TOKENS + " JSON tokens");
      case StreamConstraintsException _ ->
          Refusal.invalid(
              field, "is nested over " + MAX_DEPTH + " deep, or has an overlong name or number");
      case UnrecognizedPropertyException e ->
          Refusal.of(
              ErrorCode.UNKNOWN_FIELD,
              field,
              "is not a field. These are: "
                  + e.getKnownPropertyIds().stream()
                      .map(String::valueOf)
                      .sorted()
                      .collect(joining(", ")));
      case InvalidNullException _ -> Refusal.invalid(field, "must not be null");
      case MismatchedInputException e when !e.getPath().isEmpty() ->
          Refusal.invalid(
              field,
              "must be "
                  + (e.getTargetType() != null && List.class.isAssignableFrom(e.getTargetType())
                      ? "an array"
                      : "an object"));
      case MismatchedInputException _ ->
          new Refusal(ErrorCode.MALFORMED_JSON, "the request must be one JSON object");
      default -> malformed(cause, failure.getLocation());
    };
  }

  private static Refusal malformed(Throwable cause, @Nullable JsonLocation location) {
    String where =
        location == null
            ? ""
            : " at line " + location.getLineNr() + ", column " + location.getColumnNr();
    String what =
        cause instanceof JsonProcessingException json
            ? json.getOriginalMessage()
            : Text.cause(cause);
    return new Refusal(
        ErrorCode.MALFORMED_JSON,
        "malformed JSON"
            + where
            + ": "
            + Text.printable(
                what.replaceFirst("(?s) \\((start marker|for ).*|[:,] enable `.*", ""), 200));
  }

  private static String fieldOf(JsonMappingException failure) {
    String path =
        failure.getPath().stream()
            .map(
                step ->
                    step.getFieldName() == null
                        ? "[" + step.getIndex() + "]"
                        : "." + Text.printable(step.getFieldName(), 100))
            .collect(joining());
    return path.isEmpty() ? "request" : path.substring(1);
  }
}

package dev.portfire.run;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.DeserializationContext;
import com.fasterxml.jackson.databind.deser.std.StdScalarDeserializer;
import com.fasterxml.jackson.databind.module.SimpleModule;
import com.fasterxml.jackson.databind.ser.std.ToStringSerializer;
import dev.portfire.model.Bytes;
import dev.portfire.model.Text;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;

/** Strict readers of JSON's plain values: nothing is coerced. */
final class Scalars {
  private static final Instant LATEST = Instant.parse("9999-01-01T00:00:00Z");

  private Scalars() {}

  static SimpleModule module() {
    return new SimpleModule()
        .addSerializer(Instant.class, ToStringSerializer.instance)
        .addDeserializer(Instant.class, new Scalar<>(Instant.class, Scalars::time))
        .addDeserializer(String.class, new Scalar<>(String.class, Scalars::string))
        .addDeserializer(Bytes.class, new Scalar<>(Bytes.class, Scalars::bytes))
        .addDeserializer(Long.class, new Scalar<>(Long.class, Scalars::integer))
        .addDeserializer(Boolean.class, new Scalar<>(Boolean.class, Scalars::truth));
  }

  /** A date alone is its midnight in UTC. A time without an offset could mean anything. */
  private static Instant time(JsonParser parser) throws IOException {
    String text = string(parser).strip();
    try {
      // An unescaped plus sign arrives from a query as a space.
      Instant time =
          text.length() <= 10
              ? LocalDate.parse(text).atStartOfDay(ZoneOffset.UTC).toInstant()
              : OffsetDateTime.parse(
                      text.substring(0, 10)
                          + (text.charAt(10) == ' ' ? 'T' : text.charAt(10))
                          + text.substring(11).replace(' ', '+'))
                  .toInstant();
      require(
          !time.isBefore(Instant.EPOCH) && time.isBefore(LATEST),
          "must be between the years 1970 and 9998");
      return time.truncatedTo(ChronoUnit.MILLIS);
    } catch (DateTimeParseException e) {
      throw new Complaint("must be like 2030-01-31 or 2030-01-31T12:00:00Z");
    }
  }

  private static String string(JsonParser parser) throws IOException {
    require(parser.hasToken(JsonToken.VALUE_STRING), "must be a string");
    String text = parser.getText();
    require(Text.isWellFormed(text), "has half of a surrogate pair");
    return text;
  }

  private static Bytes bytes(JsonParser parser) throws IOException {
    if (parser.hasToken(JsonToken.VALUE_EMBEDDED_OBJECT)) {
      return Bytes.wrap(parser.getBinaryValue());
    }
    try {
      return Bytes.fromBase64(string(parser));
    } catch (IllegalArgumentException e) {
      throw new Complaint("is not base64");
    }
  }

  /** 1500.0 is what a client gets from 1.5 * 1000. */
  private static Long integer(JsonParser parser) throws IOException {
    require(parser.currentToken().isNumeric(), "must be a whole number");
    try {
      return new BigDecimal(parser.getText()).longValueExact();
    } catch (ArithmeticException | NumberFormatException e) {
      throw new Complaint("must be a whole number of at most 18 digits");
    }
  }

  private static Boolean truth(JsonParser parser) throws IOException {
    require(parser.currentToken().isBoolean(), "must be true or false");
    return parser.getBooleanValue();
  }

  private static void require(boolean rule, String otherwise) {
    if (!rule) {
      throw new Complaint(otherwise);
    }
  }

  /** Jackson wraps it in an exception that knows the field. */
  static final class Complaint extends RuntimeException {
    Complaint(String message) {
      super(message);
    }
  }

  private interface Reader<T> {
    T read(JsonParser parser) throws IOException;
  }

  private static final class Scalar<T> extends StdScalarDeserializer<T> {
    private final transient Reader<T> reader;

    Scalar(Class<T> type, Reader<T> reader) {
      super(type);
      this.reader = reader;
    }

    @Override
    public T deserialize(JsonParser parser, DeserializationContext context) throws IOException {
      return reader.read(parser);
    }
  }
}

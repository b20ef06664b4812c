package dev.portfire.run;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.portfire.model.Bytes;
import dev.portfire.store.Store;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Reference;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;
import java.util.zip.Deflater;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.jdbi.v3.core.Handle;

/** A request, its template's version or a whole result, as the database keeps it. */
record Stored(String kind, long jsonBytes, Bytes gzipped) {
  private static final JsonMapper READER =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder()
                          .maxStringLength(Integer.MAX_VALUE)
                          .maxNameLength(Integer.MAX_VALUE)
                          .build())
                  .disable(JsonFactory.Feature.CANONICALIZE_FIELD_NAMES)
                  .build())
          .propertyNamingStrategy(PropertyNamingStrategies.SNAKE_CASE)
          .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
          .addModule(Scalars.module())
          .build();

  /** The one that an async run was accepted for. Its tag may move while it waits. */
  record Version(String digest) {
    /** The base template is each release's own. */
    static boolean isKeptFor(RunRequest request) {
      return !Reference.parse("template", Catalogue.nameFor(request.template(), request.language()))
          .name()
          .equals(Catalogue.BASE);
    }
  }

  static long sizeOf(List<Stored> all) {
    return all.stream().mapToLong(each -> each.gzipped().length()).sum();
  }

  static Stored of(Record value) {
    var bytes = new ByteArrayOutputStream();
    try (var gzip = new QuickGzip(bytes)) {
      Json.write(value, gzip);
      gzip.finish();
      return new Stored(kindOf(value.getClass()), gzip.taken(), Bytes.wrap(bytes.toByteArray()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String kindOf(Class<?> type) {
    return type == RunRequest.class ? "request" : type == Version.class ? "version" : "result";
  }

  void insert(Handle transaction, String run) {
    transaction.execute(
        "INSERT INTO run_contents VALUES (?, ?, ?, ?)", run, kind, jsonBytes, gzipped.array());
  }

  /** Says how much memory it will take, which may be refused, before it takes any. */
  static <T> Optional<T> load(Store store, String run, Class<T> type, LongConsumer reserve) {
    String where = " FROM run_contents WHERE run_id = ? AND kind = ?";
    store
        .read(
            database ->
                database
                    .select("SELECT json_bytes" + where, run, kindOf(type))
                    .mapTo(long.class)
                    .findOne())
        .ifPresent(size -> reserve.accept(3 * size));
    return store
        .read(
            database ->
                database
                    .select("SELECT content" + where, run, kindOf(type))
                    .mapTo(byte[].class)
                    .findOne())
        .map(
            content -> {
              try (InputStream in = new GZIPInputStream(new ByteArrayInputStream(content))) {
                return READER.readValue(in, type);
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            });
  }

  static <T> T parse(String json, Class<T> type) {
    try {
      return READER.readValue(json, type);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static final class QuickGzip extends GZIPOutputStream {
    QuickGzip(OutputStream out) throws IOException {
      super(out, 8192);
      def.setLevel(Deflater.BEST_SPEED);
    }

    long taken() {
      return def.getBytesRead();
    }
  }
}

package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.portfire.model.Bytes;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.tenant.ByteBudget;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Turns what an interpreter writes during one cell into events, within the cell's limits. */
final class CellOutput {
  /** For all of a cell's displays together. */
  static final int MAX_DISPLAY_BYTES = 16 << 20;

  private static final int MAX_EXCEPTION_BYTES = 2 << 20;
  private static final int MAX_DISPLAYS = 10_000;
  private static final int LAST_WORDS = 500;
  private static final JsonMapper JSON =
      JsonMapper.builder(
              JsonFactory.builder()
                  .streamReadConstraints(
                      StreamReadConstraints.builder()
                          .maxNestingDepth(100)
                          .maxTokenCount(2_000_000)
                          .build())
                  .build())
          .build();

  private final String mark = "\036" + Ids.next();
  private final long outputBytes;
  private final boolean collected;
  private final ByteBudget.Share memory;
  private final Consumer<CellResult.CellEvent> events;
  private final Side stdout;
  private final Side stderr;
  private final StringBuilder pieces = new StringBuilder();
  private long shown;
  private long charged;
  private int displays;
  private boolean overflows;
  private boolean truncated;
  private String lastWords = "";
  private volatile @Nullable Long count;
  private CellResult.@Nullable CellException exception;

  /**
   * @param collected whether the daemon will hold all of its text
   */
  CellOutput(
      long outputBytes,
      boolean collected,
      ByteBudget.Share memory,
      Consumer<CellResult.CellEvent> events) {
    this.collected = collected;
    this.outputBytes = outputBytes;
    this.memory = memory;
    this.events = events;
    stdout = new Side("stdout");
    stderr = new Side("stderr");
  }

  String mark() {
    return mark;
  }

  void take(ProcessResult.ProcessEvent event) {
    if (event.dataBase64() != null) {
      (event.type().equals("stdout") ? stdout : stderr).stream.take(event.dataBase64().array());
    }
    truncated |= event.type().equals("gap");
  }

  boolean hasBegun() {
    return count != null;
  }

  boolean isOver() {
    return stdout.ended && stderr.ended;
  }

  CellResult.@Nullable CellException exception() {
    return exception;
  }

  /** The end of what came on stderr outside the cell. */
  String lastWords() {
    return Text.printable(lastWords.strip(), LAST_WORDS);
  }

  CellResult result(
      String context, CellResult.CellStatus status, CellResult.@Nullable CellException cause) {
    return new CellResult(context, status, count, null, null, List.of(), cause, truncated);
  }

  /** What was written before the cell began, or after its end, belongs to no cell. */
  private final class Side implements CellStream.Sink {
    final String name;
    final CellStream stream = new CellStream(mark, this);
    boolean begun;
    boolean ended;
    long written;

    Side(String name) {
      this.name = name;
    }

    @Override
    public void text(String text) {
      if (!begun || ended) {
        lastWords += name.equals("stderr") ? text : "";
        lastWords = lastWords.substring(Math.max(0, lastWords.length() - LAST_WORDS));
        return;
      }
      ByteBuffer kept =
          ByteBuffer.allocate((int) Math.min(outputBytes - written, 3L * text.length()));
      boolean cut = UTF_8.newEncoder().encode(CharBuffer.wrap(text), kept, true).isOverflow();
      if (collected && !fits(3L * kept.position())) {
        cut = true;
        kept.clear();
      }
      written = cut ? outputBytes : written + kept.position();
      truncated |= cut;
      if (kept.position() > 0) {
        events.accept(
            new CellResult.CellEvent(name, null, UTF_8.decode(kept.flip()).toString(), null, null));
      }
    }

    @Override
    public void record(char kind, String rest) {
      if (kind == 'B' && rest.matches("[0-9]{1,15}")) {
        begun = true;
        if (count == null) {
          count = Long.valueOf(rest);
          events.accept(new CellResult.CellEvent("started", count, null, null, null));
        }
      } else if (kind == 'E') {
        ended = true;
      } else if (begun && !ended) {
        gather(kind, rest);
      }
    }
  }

  /** What the daemon has no room for is dropped, and the cell goes on. */
  private boolean fits(long bytes) {
    try {
      memory.grow(bytes);
      return true;
    } catch (Refusal full) {
      return false;
    }
  }

  private void gather(char kind, String piece) {
    long held = shown + pieces.length() + piece.length();
    overflows =
        overflows
            || held > MAX_DISPLAY_BYTES + MAX_EXCEPTION_BYTES
            || (held > charged && !fits(8 * (held - charged)));
    charged = overflows ? charged : Math.max(charged, held);
    pieces.append(overflows ? "" : piece);
    if (kind == '+') {
      return;
    }
    Optional<JsonNode> value = overflows ? Optional.empty() : parse(pieces.toString());
    if (kind == 'X') {
      JsonNode fields = value.orElse(JSON.missingNode());
      exception =
          new CellResult.CellException(
              fields.path("name").asText("Error"),
              fields.path("value").asText(),
              fields.path("traceback").asText());
    } else if (value.isPresent() && held <= MAX_DISPLAY_BYTES && ++displays <= MAX_DISPLAYS) {
      shown = held;
      events.accept(new CellResult.CellEvent("display", null, null, displayOf(value.get()), null));
    } else {
      truncated = true;
    }
    pieces.setLength(0);
    overflows = false;
  }

  private static Optional<JsonNode> parse(String json) {
    try {
      return Optional.of(JSON.readTree(json));
    } catch (JsonProcessingException malformed) {
      return Optional.empty();
    }
  }

  private static CellResult.Display displayOf(JsonNode forms) {
    return new CellResult.Display(
        forms.path("main").booleanValue(),
        forms.path("text").textValue(),
        forms.path("html").textValue(),
        forms.path("markdown").textValue(),
        forms.path("latex").textValue(),
        forms.path("svg").textValue(),
        forms.path("javascript").textValue(),
        bytesOf(forms.path("png_base64")),
        bytesOf(forms.path("jpeg_base64")),
        bytesOf(forms.path("pdf_base64")),
        forms.hasNonNull("json") ? forms.get("json") : null,
        forms.path("data").isObject() ? forms.get("data") : null,
        forms.path("chart").isObject() ? forms.get("chart") : null,
        forms.path("extra").isObject() ? forms.get("extra") : null);
  }

  private static @Nullable Bytes bytesOf(JsonNode encoded) {
    try {
      return encoded.isTextual() ? Bytes.wrap(encoded.binaryValue()) : null;
    } catch (IOException notBase64) {
      return null;
    }
  }
}

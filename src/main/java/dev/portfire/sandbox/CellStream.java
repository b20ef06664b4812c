package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;

/**
 * Sorts one of an interpreter's two streams into text and records. A record is a cell's mark, a
 * letter, and the rest of the line. All of it is hostile.
 */
final class CellStream {
  /** A record's line is shorter, so what is longer is text that only looks like one. */
  private static final int MAX_LINE = 4096;

  interface Sink {
    void text(String text);

    void record(char kind, String rest);
  }

  private final String mark;
  private final Sink sink;
  private final CharsetDecoder decoder =
      UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE);
  private ByteBuffer undecoded = ByteBuffer.allocate(0);
  private String held = "";

  CellStream(String mark, Sink sink) {
    this.mark = mark;
    this.sink = sink;
  }

  void take(byte[] data) {
    undecoded =
        ByteBuffer.allocate(undecoded.remaining() + data.length).put(undecoded).put(data).flip();
    CharBuffer decoded = CharBuffer.allocate(undecoded.remaining());
    decoder.decode(undecoded, decoded, false);
    String all = held + decoded.flip();
    int passed = 0;
    int at = all.indexOf(mark.charAt(0));
    while (at >= 0) {
      int next = at + 1;
      if (all.regionMatches(at, mark, 0, Math.min(mark.length(), all.length() - at))) {
        int end = all.indexOf('\n', at, Math.min(all.length(), at + MAX_LINE));
        if (end < 0 && all.length() - at < MAX_LINE) {
          break;
        }
        if (end > at + mark.length()) {
          pass(all.substring(passed, at));
          sink.record(all.charAt(at + mark.length()), all.substring(at + mark.length() + 1, end));
          passed = next = end + 1;
        }
      }
      at = all.indexOf(mark.charAt(0), next);
    }
    held = at < 0 ? "" : all.substring(at);
    pass(all.substring(passed, all.length() - held.length()));
  }

  private void pass(String text) {
    if (!text.isEmpty()) {
      sink.text(text);
    }
  }
}

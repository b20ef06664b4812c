package dev.portfire.gate;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;

/** Passes on any protocol but HTTP/1, which it knows by the first line that has any text. */
final class NoHttp extends FilterInputStream {
  private static final String MARK = " HTTP/1.";

  private int matched;
  private boolean inLine;
  private boolean cleared;

  NoHttp(InputStream in) {
    super(in);
  }

  @Override
  public int read(byte[] into, int offset, int most) throws IOException {
    int length = in.read(into, offset, most);
    for (int at = offset; at < offset + length && !cleared; at++) {
      byte next = into[at];
      cleared = inLine && (next == '\n' || next == 0);
      inLine |= next > ' ';
      matched = next == MARK.charAt(matched) ? matched + 1 : next == ' ' ? 1 : 0;
      if (matched == MARK.length()) {
        throw new Denied(
            Denial.Kind.REQUEST,
            "a request's first line must come in one piece there, and before the server speaks");
      }
    }
    return length;
  }
}

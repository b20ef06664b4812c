package dev.portfire.gate;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.regex.Pattern;
import org.apache.hc.core5.http.config.Http1Config;
import org.apache.hc.core5.http.impl.io.ChunkedInputStream;
import org.apache.hc.core5.http.impl.io.ContentLengthInputStream;
import org.apache.hc.core5.http.impl.io.IdentityInputStream;
import org.apache.hc.core5.http.impl.io.SessionInputBufferImpl;
import org.apache.hc.core5.util.CharArrayBuffer;

/**
 * Takes HTTP/1 apart. What is passed on is written anew, so no quirk of the sender's goes with it.
 */
final class HttpReader {
  private static final int MAX_HEAD = 64 << 10;
  private static final int MAX_HEADERS = 256;
  private static final Pattern CONTROL = Pattern.compile("[\\x00-\\x08\\x0a-\\x1f\\x7f]");
  private static final Http1Config TRAILERS =
      Http1Config.custom().setMaxHeaderCount(16).setMaxLineLength(8192).build();

  private final InputStream in;
  private final SessionInputBufferImpl buffer = new SessionInputBufferImpl(8192, MAX_HEAD);

  HttpReader(InputStream in) {
    this.in = in;
  }

  /** Waits for the next byte. Returns false at the end. */
  boolean hasMore() throws IOException {
    return buffer.hasBufferedData() || buffer.fillBuffer(in) > 0;
  }

  /**
   * @throws ProtocolException with what is wrong, if it is not HTTP
   */
  HttpHead head() throws IOException {
    String first = line();
    var head = new HttpHead(first.isEmpty() ? line() : first);
    int size = head.line().length();
    for (String line = line(); !line.isEmpty(); line = line()) {
      size += line.length();
      if (size > MAX_HEAD || head.headers().size() == MAX_HEADERS) {
        throw tooLarge();
      }
      String[] parts = line.split(":", 2);
      if (parts.length < 2 || !HttpHead.TOKEN.matcher(parts[0]).matches()) {
        throw new ProtocolException("one of its headers is malformed");
      }
      head.add(parts[0], parts[1].trim());
    }
    return head;
  }

  private static ProtocolException tooLarge() {
    return new ProtocolException(
        "its head is over " + (MAX_HEAD >> 10) + " KiB or " + MAX_HEADERS + " headers");
  }

  private String line() throws IOException {
    var text = new CharArrayBuffer(128);
    try {
      if (buffer.readLine(text, in) < 0) {
        throw new EOFException("the connection ended inside a head");
      }
    } catch (org.apache.hc.core5.http.MessageConstraintException e) {
      throw tooLarge();
    }
    String line = text.toString();
    if (CONTROL.matcher(line).find()) {
      throw new ProtocolException("its head has a control character");
    }
    return line;
  }

  /** Trailers are dropped. Nobody closes the result, since that would read it to its end. */
  InputStream body(long framing) {
    if (framing == HttpHead.UNSTATED) {
      return new IdentityInputStream(buffer, in);
    }
    return framing == HttpHead.CHUNKED
        ? new ChunkedInputStream(buffer, in, TRAILERS)
        : new ContentLengthInputStream(buffer, in, framing);
  }
}

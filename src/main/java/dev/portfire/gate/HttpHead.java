package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.net.ProtocolException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;

/** The first line and the headers of a request or a response. Each character is one byte. */
final class HttpHead {
  /** Those that a rule may name. */
  static final Set<String> METHODS =
      Set.of(
          "GET",
          "HEAD",
          "POST",
          "PUT",
          "PATCH",
          "DELETE",
          "OPTIONS",
          "TRACE",
          "QUERY",
          "PROPFIND",
          "PROPPATCH",
          "MKCOL",
          "COPY",
          "MOVE",
          "LOCK",
          "UNLOCK",
          "REPORT",
          "SEARCH");

  static final Pattern TOKEN = Pattern.compile("[\\w!#$%&'*+.^`|~-]+");
  static final long CHUNKED = -1;
  static final long UNSTATED = -2;

  record Header(String name, String value) {}

  private final List<Header> headers = new ArrayList<>();
  private String line;

  HttpHead(String line) {
    this.line = line;
  }

  String line() {
    return line;
  }

  void line(String next) {
    line = next;
  }

  List<Header> headers() {
    return headers;
  }

  List<String> all(String name) {
    return headers.stream()
        .filter(header -> header.name().equalsIgnoreCase(name))
        .map(Header::value)
        .toList();
  }

  /** The items of a list, in lower case. */
  List<String> words(String name) {
    return all(name).stream()
        .flatMap(value -> Arrays.stream(value.split(",", -1)))
        .map(word -> word.strip().toLowerCase(Locale.ROOT))
        .toList();
  }

  HttpHead add(String name, String value) {
    headers.add(new Header(name, value));
    return this;
  }

  HttpHead remove(String name) {
    headers.removeIf(header -> header.name().equalsIgnoreCase(name));
    return this;
  }

  HttpHead set(String name, String value) {
    return remove(name).add(name, value);
  }

  /**
   * The body's length, {@link #CHUNKED} or {@link #UNSTATED}. What two readers might take
   * differently is refused.
   */
  long framing() throws ProtocolException {
    List<String> codings = words("Transfer-Encoding");
    List<String> lengths = all("Content-Length");
    if (codings.isEmpty() && lengths.isEmpty()) {
      return UNSTATED;
    }
    if (codings.equals(List.of("chunked")) && lengths.isEmpty()) {
      return CHUNKED;
    }
    if (codings.isEmpty()
        && Set.copyOf(lengths).size() == 1
        && lengths.getFirst().matches("[0-9]{1,18}")) {
      return Long.parseLong(lengths.getFirst());
    }
    throw new ProtocolException("it must have one Content-Length, or be chunked, and not both");
  }

  /** Of a response. */
  int status() throws ProtocolException {
    if (!line.matches("(?s)HTTP/1\\.[01] [1-9][0-9][0-9]( .*)?")) {
      throw new ProtocolException("it is not HTTP/1");
    }
    return Integer.parseInt(line.substring(9, 12));
  }

  byte[] bytes() {
    var text = new StringBuilder(line).append("\r\n");
    headers.forEach(
        header -> text.append(header.name()).append(": ").append(header.value()).append("\r\n"));
    return text.append("\r\n").toString().getBytes(ISO_8859_1);
  }
}

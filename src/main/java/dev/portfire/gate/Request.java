package dev.portfire.gate;

import java.net.ProtocolException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A guest's HTTP request, in the one form in which it is both judged and passed on. */
final class Request {
  private static final Pattern LINE = Pattern.compile("([A-Z-]{1,20}) ([^ \\t]+) (HTTP/1\\.[01])");

  /** With these, some servers act on another method or path than the one that was judged. */
  private static final Set<String> OVERRIDES =
      Set.of(
          "x-http-method-override",
          "x-http-method",
          "x-method-override",
          "x-original-url",
          "x-rewrite-url");

  private final HttpHead head;
  private final String method;
  private final String query;
  private final String version;
  private final long framing;
  private final boolean webSocket;
  private String path;

  /**
   * @throws ProtocolException with what is wrong
   */
  Request(HttpHead head) throws ProtocolException {
    this.head = head;
    Matcher line = LINE.matcher(head.line());
    if (!line.matches()) {
      throw new ProtocolException("it is not HTTP/1, and nothing else can be checked there");
    }
    method = line.group(1);
    version = line.group(3);
    path = line.group(2).split("\\?", 2)[0];
    query = line.group(2).substring(path.length());
    if (method.equals("CONNECT") || !(path.startsWith("/") || line.group(2).equals("*"))) {
      throw new ProtocolException("it is meant for a proxy, which would lead past the rules");
    }
    long stated = head.framing();
    framing = stated == HttpHead.UNSTATED ? 0 : stated;
    if (head.all("Host").size() > 1 || (framing == HttpHead.CHUNKED && version.endsWith("0"))) {
      throw new ProtocolException("it has two Host headers, or is chunked in HTTP/1.0");
    }
    webSocket =
        method.equals("GET") && framing == 0 && head.words("Upgrade").equals(List.of("websocket"));
    tidy();
  }

  /**
   * Connection can tell a proxy further on to drop any header, and Upgrade can switch to what we
   * don't read.
   */
  private void tidy() {
    List<String> asked = head.words("Connection");
    head.remove("Connection");
    if (webSocket) {
      head.add("Connection", "Upgrade");
    } else {
      head.remove("Upgrade").remove("HTTP2-Settings");
      Stream.of("close", "keep-alive")
          .filter(asked::contains)
          .findFirst()
          .ifPresent(word -> head.add("Connection", word));
    }
    if (framing == HttpHead.CHUNKED) {
      head.set("Transfer-Encoding", "chunked");
    } else if (!head.all("Content-Length").isEmpty()) {
      head.set("Content-Length", Long.toString(framing));
    }
  }

  /** For where a rule looks at methods or paths. */
  void pinDown() throws Denied {
    try {
      path = UrlPaths.normalise(path);
    } catch (Malformed e) {
      throw new Denied(Denial.Kind.REQUEST, String.valueOf(e.getMessage()));
    }
    head.line(method + " " + path + query + " " + version);
    for (HttpHead.Header header : head.headers()) {
      if (OVERRIDES.contains(header.name().toLowerCase(Locale.ROOT).replace('_', '-'))) {
        throw new Denied(
            Denial.Kind.REQUEST,
            "its header " + header.name() + " could change its method or its path");
      }
    }
    // A server that expects no body might take this one for the next request.
    if (framing != 0 && !method.matches("POST|PUT|PATCH")) {
      head.set("Connection", "close");
    }
  }

  /** Without its port. */
  Optional<String> host() {
    return head.all("Host").stream().findFirst().map(host -> host.replaceFirst(":[0-9]{0,5}$", ""));
  }

  /** Once the body has been read whole. */
  void reframe(int length) {
    head.remove("Expect");
    if (framing == HttpHead.CHUNKED) {
      head.remove("Transfer-Encoding").add("Content-Length", Integer.toString(length));
    }
  }

  HttpHead head() {
    return head;
  }

  String method() {
    return method;
  }

  String path() {
    return path;
  }

  String query() {
    return query;
  }

  long framing() {
    return framing;
  }

  boolean isWebSocket() {
    return webSocket;
  }

  boolean isLast() {
    List<String> words = head.words("Connection");
    return words.contains("close") || (version.endsWith("0") && !words.contains("keep-alive"));
  }
}

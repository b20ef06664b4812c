package dev.portfire.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.io.IOException;
import java.net.URLDecoder;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** One of E2B's operations. */
record Endpoint(String name, Door door, String method, Pattern path, Handler handler) {
  interface Handler {
    void serve(Call call) throws IOException;
  }

  /** The route is a method and a regular expression, in which a star is one part of the path. */
  static Endpoint of(String name, Door door, String route, Handler handler) {
    String[] words = route.split(" ", 2);
    return new Endpoint(
        name, door, words[0], Pattern.compile(words[1].replace("*", "([^/]+)")), handler);
  }

  static Endpoint control(String name, String route, Handler handler) {
    return of(name, Door.CONTROL, route, handler);
  }

  static Endpoint rpc(String service, String name, Door door, Handler handler) {
    return of(name, door, "POST /" + Pattern.quote(service) + "/" + name, handler);
  }

  boolean isFor(String otherMethod, String otherPath) {
    return method.equals(otherMethod) && path.matcher(otherPath).matches();
  }

  List<String> partsOf(String whole) {
    MatchResult found = path.matcher(whole).results().findFirst().orElseThrow();
    return IntStream.rangeClosed(1, found.groupCount())
        .mapToObj(index -> unescape(found.group(index)))
        .toList();
  }

  static String unescape(String text) {
    try {
      return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      throw Refusal.invalid("request", Text.quote(text) + " is not escaped as a URL must be");
    }
  }
}

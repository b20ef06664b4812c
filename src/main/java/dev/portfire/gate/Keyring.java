package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.net.URLEncoder;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One run's secrets, with their values. They leave the host only in the header and toward the hosts
 * that each is bound to.
 */
final class Keyring {
  private static final Pattern BASIC = Pattern.compile("(?i)Basic +([A-Za-z0-9+/]{1,1024}={0,2})");
  private static final int MAX_BYTES = 64 << 10;

  /** What was put into a request, and what must be kept out of its response. */
  record Swap(List<String> names, Mask mask) {
    static final Swap NONE = new Swap(List.of(), Mask.NONE);
  }

  private record Entry(
      Secret secret, List<Target> hosts, String placeholder, String value, Mask mask) {
    boolean isBoundTo(Destination to) {
      return hosts.stream().anyMatch(host -> host.matches(to));
    }

    @Override
    public String toString() {
      return secret.toString();
    }
  }

  private final List<Entry> entries = new ArrayList<>();
  private final Mask known;

  Keyring(List<Secret> secrets, Function<Secret, String> values, String lineage) {
    long bytes = 0;
    for (Secret secret : secrets) {
      String value = values.apply(secret);
      bytes += value.getBytes(UTF_8).length;
      if (bytes > MAX_BYTES) {
        throw new Refusal(
            ErrorCode.SECRET_UNAVAILABLE,
            "a run's secrets may have " + (MAX_BYTES >> 10) + " KiB together");
      }
      entries.add(
          new Entry(
              secret,
              secret.targets(),
              "portfire-secret-" + Digests.of(lineage + secret.name()).substring(0, 20),
              value,
              maskOf(Stream.of(value))));
    }
    known = maskFor(entry -> entry.secret().inTheClear());
  }

  private Mask maskFor(Predicate<Entry> which) {
    return entries.stream().filter(which).map(Entry::mask).reduce(Mask.NONE, Mask::and);
  }

  /** Also the forms that a value takes in a URL, in JSON and in base64. */
  static Mask maskOf(Stream<String> values) {
    return new Mask(
        values
            .flatMap(
                value -> {
                  String quoted = new String(GateJson.bytes(value), UTF_8);
                  String escaped = quoted.substring(1, quoted.length() - 1);
                  String base64 = Base64.getEncoder().encodeToString(value.getBytes(UTF_8));
                  return Stream.of(
                      value,
                      URLEncoder.encode(value, UTF_8),
                      escaped,
                      escaped.replace("/", "\\/"),
                      base64,
                      base64.substring(
                          0, value.length() < 9 ? 0 : value.getBytes(UTF_8).length / 3 * 4));
                })
            .toList());
  }

  /** For the values that the program was given. */
  Mask known() {
    return known;
  }

  void addTo(Map<String, String> variables) {
    entries.forEach(
        entry ->
            variables.put(
                requireNonNull(entry.secret().name()),
                entry.secret().inTheClear() ? entry.value() : entry.placeholder()));
  }

  boolean isBoundTo(Destination to) {
    return entries.stream().anyMatch(entry -> entry.isBoundTo(to));
  }

  /** The caller has seen to it that the request goes there, and over verified TLS. */
  Swap swap(Request request, Destination to) throws Denied {
    if (request.method().matches("TRAC[EK]")) {
      throw new Denied(Denial.Kind.REQUEST, "that method would echo a secret");
    }
    // What is compressed can't be masked.
    List<HttpHead.Header> headers =
        request
            .head()
            .set("Accept-Encoding", "identity")
            .remove("Sec-WebSocket-Extensions")
            .headers();
    List<String> names = new ArrayList<>();
    List<String> encoded = new ArrayList<>();
    for (Entry entry : entries) {
      for (int at = 0; at < headers.size() && entry.isBoundTo(to); at++) {
        HttpHead.Header header = headers.get(at);
        if (header.name().equalsIgnoreCase(entry.secret().headerName())) {
          String swapped = swap(header.value(), entry, encoded);
          if (!swapped.equals(header.value())) {
            headers.set(at, new HttpHead.Header(header.name(), swapped));
            names.add(requireNonNull(entry.secret().name()));
            break;
          }
        }
      }
    }
    return new Swap(names, maskFor(entry -> entry.isBoundTo(to)).and(new Mask(encoded)));
  }

  private static String swap(String text, Entry entry, List<String> encoded) {
    Matcher basic = BASIC.matcher(text);
    if (!basic.matches() || basic.group(1).length() % 4 != 0) {
      return once(text, entry);
    }
    String login = new String(Base64.getDecoder().decode(basic.group(1)), ISO_8859_1);
    if (!login.contains(entry.placeholder())) {
      return text;
    }
    encoded.add(Base64.getEncoder().encodeToString(once(login, entry).getBytes(ISO_8859_1)));
    return "Basic " + encoded.getLast();
  }

  private static String once(String text, Entry entry) {
    return text.replaceFirst(entry.placeholder(), Matcher.quoteReplacement(entry.value()));
  }
}

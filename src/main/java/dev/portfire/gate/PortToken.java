package dev.portfire.gate;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Sessions;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The token that a request to a guest's port carries. It begins with the label of the port's own
 * host name.
 *
 * @param inQuery whether a browser should be given it as a cookie
 */
record PortToken(String text, boolean inQuery) {
  private static final String HEADER = "Portfire-Token";
  private static final String E2B_HEADER = "E2B-Traffic-Access-Token";
  private static final String PAIR = Inlet.PARAMETER + "=";

  /** Takes every form of it out of the request, so that the guest never sees it. */
  static PortToken takeFrom(Request request) {
    HttpHead head = request.head();
    Optional<String> header = head.all(HEADER).stream().findFirst();
    Optional<String> pass = head.all(E2B_HEADER).stream().findFirst();
    List<String> query =
        request.query().isEmpty()
            ? List.of()
            : List.of(request.query().substring(1).split("&", -1));
    List<String> cookies =
        head.all("Cookie").stream()
            .flatMap(line -> Stream.of(line.split(";", -1)))
            .map(String::strip)
            .toList();
    head.remove(HEADER).remove(E2B_HEADER).remove("Cookie");
    head.headers()
        .removeIf(line -> line.name().equalsIgnoreCase("Referer") && line.value().contains(PAIR));
    // A browser sends the console's cookie to every port of the console's host.
    others(cookies.stream().filter(pair -> !pair.contains(Sessions.COOKIE)).toList(), "; ")
        .ifPresent(rest -> head.add("Cookie", rest));
    head.line(
        request.method()
            + " "
            + request.path()
            + others(query, "&").map(rest -> "?" + rest).orElse("")
            + head.line().substring(head.line().lastIndexOf(' ')));
    if (header.isPresent()) {
      return new PortToken(header.get(), false);
    }
    // A browser keeps pages apart by their origins, so it must not reach two guests at one.
    String label = request.host().orElse("").toLowerCase(Locale.ROOT).split("\\.", -1)[0];
    if (pass.isPresent()) {
      return new PortToken(label + "-" + pass.get(), false);
    }
    Optional<String> given = own(query, label);
    if (given.isPresent()) {
      return new PortToken(given.get(), true);
    }
    String host = head.all("Host").stream().findFirst().orElse("");
    boolean sameOrigin =
        head.all("Origin").stream()
            .allMatch(origin -> origin.replaceFirst("^https?://", "").equalsIgnoreCase(host));
    return new PortToken(
        own(cookies, label)
            .filter(_ -> sameOrigin)
            .orElseThrow(
                () ->
                    new Refusal(
                        ErrorCode.UNAUTHENTICATED,
                        "a token is required: send " + HEADER + ", or open the port's own link")),
        false);
  }

  private static Optional<String> own(List<String> pairs, String label) {
    return pairs.stream()
        .filter(
            pair ->
                pair.startsWith(PAIR + label + "-")
                    && pair.lastIndexOf('-') == PAIR.length() + label.length())
        .map(pair -> pair.substring(PAIR.length()))
        .findFirst();
  }

  private static Optional<String> others(List<String> pairs, String between) {
    return pairs.stream()
        .filter(pair -> !pair.startsWith(PAIR))
        .reduce((first, second) -> first + between + second);
  }

  /** Sends a browser on to the same page without the token, which the page could otherwise read. */
  HttpHead redirect(Request request, boolean secure) {
    String target = request.head().line().split(" ", -1)[1].replaceFirst("^[/\\\\]*", "/");
    HttpHead response =
        new HttpHead("HTTP/1.1 303 See Other")
            .add("Location", target)
            .add("Cache-Control", "no-store")
            .add("Content-Length", "0")
            .add("Connection", "close");
    tidy(response, secure);
    return response;
  }

  /** A guest's headers may set cookies for its own host only: its neighbours are other tenants'. */
  void tidy(HttpHead response, boolean secure) {
    response
        .headers()
        .removeIf(
            header ->
                header.name().equalsIgnoreCase("Set-Cookie")
                    && header.value().matches("(?is)[\\s=]*" + PAIR + ".*|.*;\\s*domain\\s*=.*"));
    response.remove("Clear-Site-Data").remove("Alt-Svc");
    if (inQuery) {
      response.add(
          "Set-Cookie",
          PAIR + text + "; Path=/; HttpOnly; SameSite=Lax" + (secure ? "; Secure" : ""));
    }
  }
}

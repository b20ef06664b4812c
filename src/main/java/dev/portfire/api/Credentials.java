package dev.portfire.api;

import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Keys;
import dev.portfire.tenant.Sessions;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a request shows of who makes it: a key, or else a browser's session. */
public record Credentials(
    @Nullable String authorization,
    @Nullable String apiKey,
    @Nullable String token,
    List<String> cookies) {
  public static final String TOKEN = "Portfire-Session";

  /** The function gives all the values of a header. */
  public static Credentials of(Function<String, List<String>> headers) {
    Function<String, @Nullable String> first =
        name -> headers.apply(name).stream().findFirst().orElse(null);
    String token = first.apply(TOKEN);
    return new Credentials(
        first.apply("Authorization"),
        first.apply("X-API-Key"),
        token,
        token == null
            ? List.of()
            : headers.apply("Cookie").stream()
                .flatMap(line -> Stream.of(line.split(";", -1)))
                .map(pair -> pair.split("=", 2))
                .filter(pair -> pair.length == 2 && pair[0].contains(Sessions.COOKIE))
                .map(pair -> pair[1].strip())
                .toList());
  }

  Caller authenticate(Keys keys, Sessions sessions) {
    return token != null
        ? sessions.authenticate(cookies, token)
        : keys.authenticate(authorization, apiKey);
  }

  @Override
  public String toString() {
    return "credentials";
  }
}

package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.gate.Inlet;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Keys;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Guests' HTTP ports. A token is for one port of one sandbox, for as long as that lives. */
public final class Ports implements Inlet.Doors {
  private static final Pattern TOKEN =
      Pattern.compile("([1-9][0-9]{0,4})-([a-z0-9]{20})-(?:[0-9a-f]{32}|([a-z0-9]+-[0-9a-f]{40}))");

  /** A port of a sandbox. */
  @Schema
  public record PortRequest(@Nullable String id, @Nullable Long port) {}

  /** How to reach it. */
  @Schema
  public record PortAccess(
      @Schema(description = "It needs the token, in the header Portfire-Token.") String url,
      String token,
      @Schema(description = "For a browser: the URL with the token in it.") String link) {}

  private final Lives lives;
  private final Uses uses;
  private final Keys keys;
  private volatile @Nullable String urlPattern;

  Ports(Lives lives, Uses uses, Keys keys) {
    this.keys = keys;
    this.lives = lives;
    this.uses = uses;
  }

  /** Its star stands for a port's own label. */
  public void servedAt(String pattern) {
    urlPattern = pattern;
  }

  /** What follows a port's label in its host name, with the listener's own port. */
  public Optional<String> domain() {
    return Optional.ofNullable(urlPattern)
        .filter(pattern -> pattern.contains("://*."))
        .map(pattern -> pattern.substring(pattern.indexOf("*.") + 2));
  }

  /** What a key's pass must be for, to open all of a sandbox's ports. */
  public static String matterOf(String sandbox) {
    return "traffic " + sandbox;
  }

  public PortAccess get(Caller caller, PortRequest request) {
    SandboxRow row = lives.find(caller, Scope.RUN, request.id()).row();
    long port = Refusal.within("port", requireNonNullElse(request.port(), 0L), 0, 1, 65_535);
    String pattern = urlPattern;
    if (row.is(SandboxInfo.SandboxState.DEAD)) {
      throw row.refusal();
    }
    if (pattern == null) {
      throw new Refusal(ErrorCode.FORBIDDEN, "this daemon serves no guest's ports");
    }
    String url = pattern.replace("*", port + "-" + row.id()) + "/";
    return new PortAccess(
        url, tokenOf(row, port), url + "?" + Inlet.PARAMETER + "=" + tokenOf(row, port));
  }

  private static String tokenOf(SandboxRow row, long port) {
    String label = port + "-" + row.id();
    return label
        + "-"
        + com.google.common.hash.Hashing.hmacSha256(row.portSecret().getBytes(UTF_8))
            .hashString(label, UTF_8)
            .toString()
            .substring(0, 32);
  }

  @Override
  public void enter(String token, Inlet.Visitor visitor) {
    Matcher parts = TOKEN.matcher(token);
    int port = parts.matches() ? Integer.parseInt(parts.group(1)) : 0;
    Life life =
        (port == 0 ? Optional.<Life>empty() : lives.find(parts.group(2)))
            .filter(
                found ->
                    parts.group(3) != null
                        ? keys.callerOfPass(parts.group(3), matterOf(found.id())).has(Scope.RUN)
                        : MessageDigest.isEqual(
                            tokenOf(found.row(), port).getBytes(UTF_8), token.getBytes(UTF_8)))
            .orElseThrow(() -> new Refusal(ErrorCode.UNAUTHENTICATED, "the token is not valid"));
    lives.locate(life);
    try (Use use = uses.open(life, Transitions.NO_KEY, new CompletableFuture<>())) {
      use.attempt(
          _ -> {
            try {
              visitor.visit(use.own(use.agent().dial(port)));
              return port;
            } catch (IOException e) {
              if (!use.agent().channel().isOpen()) {
                throw e;
              }
              throw new Refusal(
                  ErrorCode.PORT_CLOSED,
                  "nothing in the sandbox answers in HTTP on port " + port,
                  e);
            }
          });
    }
  }
}

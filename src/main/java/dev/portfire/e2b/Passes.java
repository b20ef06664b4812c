package dev.portfire.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.portfire.api.Parley;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.Ports;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Keys;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * The tokens that E2B's clients show in place of a key. Each is a pass of the key that asked for
 * it, so its calls count as that key's, and it ends with that key.
 */
final class Passes {
  private static final int MAX_REMEMBERED = 2000;

  private record Holder(String sandbox, String keyId) {}

  private final Keys keys;
  private final Sandboxes sandboxes;

  /** A signed URL names neither. Beside each sandbox's maker, these are tried. */
  private final Cache<Holder, Boolean> holders =
      CacheBuilder.newBuilder()
          .maximumSize(MAX_REMEMBERED)
          .expireAfterAccess(Duration.ofDays(1))
          .build();

  Passes(Keys keys, Sandboxes sandboxes) {
    this.keys = keys;
    this.sandboxes = sandboxes;
  }

  private String of(Call call, String matter) {
    return keys.passOf(
        call.parley().header("Authorization").orElse(null),
        call.parley().header("X-API-Key").orElse(null),
        matter);
  }

  String forSandbox(Call call, SandboxInfo sandbox) {
    return of(call, "sandbox " + remember(call.caller(), sandbox).id());
  }

  private SandboxInfo remember(Caller caller, SandboxInfo sandbox) {
    if (!caller.keyId().equals(sandbox.keyId())) {
      holders.put(new Holder(sandbox.id(), caller.keyId()), true);
    }
    return sandbox;
  }

  String forTraffic(Call call, String id) {
    return of(call, Ports.matterOf(id));
  }

  String forVolume(Call call, String id) {
    return of(call, "volume " + id);
  }

  String forUpload(Call call, List<String> parts) {
    return of(call, "upload " + parts);
  }

  /** Returns the sandbox, for a door that is in one. */
  Optional<SandboxInfo> admit(Parley call, Door door, List<String> parts) {
    switch (door) {
      case CONTROL -> call.admit();
      case UPLOAD ->
          call.admit(() -> keys.callerOfPass(call.query().get("pass"), "upload " + parts));
      case VOLUME -> {
        String token = call.header("Authorization").orElse("").replaceFirst("(?i)^Bearer +", "");
        call.admit(() -> keys.callerOfPass(token, "volume " + parts.getFirst()));
      }
      case GUEST, RPC, RPC_STREAM, INTERPRETER -> {
        String id = enter(call);
        Caller caller = call.client().caller();
        return Optional.of(remember(caller, standing(caller, id)));
      }
    }
    return Optional.empty();
  }

  private String enter(Parley call) {
    Optional<String> token = call.header("X-Access-Token");
    if (token.isEmpty() && call.path().equals("/files") && call.query().containsKey("signature")) {
      Holder signer = signerOf(call);
      call.admit(() -> keys.callerOf(signer.keyId()));
      return signer.sandbox();
    }
    String id = call.header("E2b-Sandbox-Id").orElse("");
    // The SDKs show no other token there. It is for whoever may visit a port, so it runs no code.
    if (token.isEmpty() && call.path().startsWith("/contexts")) {
      call.admit(
          () ->
              keys.callerOfPass(
                  call.header("E2B-Traffic-Access-Token").orElse(null), Ports.matterOf(id)));
    } else {
      call.admit(() -> keys.callerOfPass(token.orElse(null), "sandbox " + id));
    }
    if (!call.header("E2b-Sandbox-Port").orElse("49983").matches("49983|49999")) {
      throw Asked.unsupported(
          "E2b-Sandbox-Port", "a guest's own ports are at their own host names");
    }
    return id;
  }

  private SandboxInfo standing(Caller caller, String id) {
    SandboxInfo sandbox;
    try {
      sandbox = sandboxes.standing(caller, id);
    } catch (Refusal refusal) {
      throw refusal.code() == ErrorCode.NOT_FOUND
          ? new Refusal(ErrorCode.SANDBOX_DEAD, refusal.getMessage())
          : refusal;
    }
    if (sandbox.state() == SandboxInfo.SandboxState.DEAD
        || (sandbox.state() == SandboxInfo.SandboxState.PAUSED
            && !sandbox.autoResume()
            && sandbox.reason() != SandboxInfo.StateReason.DRAINED)) {
      throw new Refusal(
          ErrorCode.SANDBOX_DEAD, "the sandbox " + id + " is " + sandbox.state().word());
    }
    return sandbox;
  }

  /** Anybody can ask for this search, so it gets no more than one core. */
  private synchronized Holder signerOf(Parley call) {
    Map<String, String> query = call.query();
    String expiry = query.get("signature_expiration");
    byte[] given = query.getOrDefault("signature", "").getBytes(UTF_8);
    String signed =
        String.join(
            ":",
            query.getOrDefault("path", ""),
            call.method().equals("GET") ? "read" : "write",
            query.getOrDefault("username", ""));
    Holder signer =
        Stream.concat(
                sandboxes.makers().entrySet().stream()
                    .map(made -> new Holder(made.getKey(), made.getValue())),
                holders.asMap().keySet().stream())
            .filter(
                holder ->
                    keys.passesOf(holder.keyId(), "sandbox " + holder.sandbox())
                        .anyMatch(
                            token ->
                                MessageDigest.isEqual(
                                    given,
                                    signature(
                                        signed
                                            + ":"
                                            + token
                                            + (expiry == null ? "" : ":" + expiry)))))
            .filter(_ -> expiry == null || expiry.matches("-?[0-9]{1,15}"))
            .findFirst()
            .orElseThrow(() -> new Refusal(ErrorCode.UNAUTHENTICATED, "invalid signature"));
    if (expiry != null && Long.parseLong(expiry) < Instant.now().getEpochSecond()) {
      throw new Refusal(ErrorCode.UNAUTHENTICATED, "signature is already expired");
    }
    return signer;
  }

  private static byte[] signature(String text) {
    return ("v1_"
            + Base64.getEncoder()
                .withoutPadding()
                .encodeToString(Digests.sha256().digest(text.getBytes(UTF_8))))
        .getBytes(UTF_8);
  }
}

package dev.portfire.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Suppliers;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.portfire.api.Core;
import dev.portfire.api.Dialect;
import dev.portfire.api.Parley;
import dev.portfire.fleet.Fleet;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Rate;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.Client;
import dev.portfire.store.StoredJson;
import dev.portfire.tenant.Caller;
import io.modelcontextprotocol.spec.McpSchema;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Streamable HTTP. A session is only a name, under which a request can be cancelled. */
@Singleton
final class Mcp implements Dialect {
  private static final int MAX_BODY = 16 << 20;
  private static final String JSON = "application/json";
  private static final String SESSION = "Mcp-Session-Id";
  private static final Pattern LOCAL_PAGE =
      Pattern.compile("(?i)https?://(localhost|127\\.0\\.0\\.1|\\[::1])(:[0-9]{1,5})?");

  private static final String CANCELLED = "mcp cancelled";
  private static final int ROUNDS_A_SECOND = 2;

  private record Pending(String keyId, String session, String request) {}

  /** The SDK is loaded at the first call, so that it costs other users no time. */
  private final Supplier<Protocol> protocol;

  private final Map<Pending, CompletableFuture<Boolean>> pending = new ConcurrentHashMap<>();

  private final Cache<Pending, Boolean> cancelledEarly =
      CacheBuilder.newBuilder().maximumSize(10_000).expireAfterWrite(Duration.ofMinutes(1)).build();

  private final Cache<String, Rate> rounds =
      CacheBuilder.newBuilder().expireAfterAccess(Duration.ofMinutes(1)).build();
  private final Core core;

  Mcp(Core core) {
    this.core = core;
    Optional.ofNullable(core.fleet())
        .ifPresent(
            fleet ->
                fleet
                    .store()
                    .news()
                    .on(CANCELLED, json -> cancel(StoredJson.read(json, Pending.class))));
    protocol = Suppliers.memoize(() -> new Protocol(core));
  }

  @Override
  public boolean claims(String path) {
    return path.equals("/mcp") || path.equals("/mcp/");
  }

  @Override
  public void serve(Parley call) throws IOException {
    call.isFor("Mcp");
    if (!call.header("Origin").stream().allMatch(LOCAL_PAGE.asMatchPredicate())) {
      throw Refusal.of(ErrorCode.FORBIDDEN, "Origin", "only a page on the loopback may call this");
    }
    call.admit();
    if (!call.method().equals("POST")) {
      call.setHeader("Allow", "POST");
      throw new Refusal(
          ErrorCode.METHOD_NOT_ALLOWED, "this server sends nothing unasked, and keeps no sessions");
    }
    List<String> versions = protocol.get().protocolVersions();
    if (!call.header("MCP-Protocol-Version").stream().allMatch(versions::contains)) {
      throw Refusal.invalid("MCP-Protocol-Version", "must be one of " + versions);
    }
    switch (protocol.get().parse(call.body(MAX_BODY))) {
      case McpSchema.JSONRPCRequest request -> {
        requireHere(call.client().caller(), request);
        answer(call, request);
      }
      case McpSchema.JSONRPCMessage other -> {
        if (other instanceof McpSchema.JSONRPCNotification notice
            && notice.method().equals("notifications/cancelled")
            && notice.params() instanceof Map<?, ?> fields) {
          cancelAnywhere(keyOf(call, fields.get("requestId")));
        }
        call.send(202, JSON, new byte[0]);
      }
    }
  }

  /**
   * In a fleet, a call goes to the host that has its sandbox, or its kept output. Any other refusal
   * is the tool's to tell.
   */
  private void requireHere(Caller caller, McpSchema.JSONRPCRequest request) {
    Fleet fleet = core.fleet();
    if (fleet == null
        || !(request.params() instanceof Map<?, ?> params
            && params.get("arguments") instanceof Map<?, ?> arguments)) {
      return;
    }
    try {
      if (arguments.get("sandbox_id") instanceof String id) {
        requireNonNull(core.sandboxes()).standing(caller, id);
      } else if (arguments.get("output_id") instanceof String id) {
        if (!Overflow.leaseIn(id).equals(fleet.lease())) {
          throw fleet.elsewhere(Overflow.leaseIn(id), "that output");
        }
      } else {
        fleet.requireServing("", 0);
      }
    } catch (Refusal refusal) {
      if (refusal.place() != null) {
        throw refusal;
      }
    }
  }

  /** In a fleet, every host must hear of one whose request is not here. */
  private void cancelAnywhere(Pending key) {
    Fleet fleet = core.fleet();
    boolean isHere = pending.containsKey(key);
    cancel(key);
    if (fleet != null
        && !isHere
        && rounds
            .asMap()
            .computeIfAbsent(key.keyId(), _ -> new Rate(System::nanoTime))
            .allows(ROUNDS_A_SECOND)) {
      fleet.store().news().tell(CANCELLED, StoredJson.write(key));
    }
  }

  /** It may have overtaken its request. Only within a session is an id never used again. */
  private void cancel(Pending key) {
    if (!key.session().isEmpty()) {
      cancelledEarly.put(key, true);
    }
    Optional.ofNullable(pending.get(key)).ifPresent(stop -> stop.complete(true));
  }

  private static Pending keyOf(Parley call, @Nullable Object request) {
    return new Pending(
        call.client().caller().keyId(),
        call.header(SESSION).map(Digests::of).orElse(""),
        Digests.of(String.valueOf(request)));
  }

  private void answer(Parley call, McpSchema.JSONRPCRequest request) throws IOException {
    Client client = call.client();
    Pending key = keyOf(call, request.id());
    var cancelled = new CompletableFuture<Boolean>();
    pending.put(key, cancelled);
    if (cancelledEarly.getIfPresent(key) != null) {
      cancelled.complete(true);
    }
    try {
      byte[] reply =
          protocol
              .get()
              .answer(
                  new Client(
                      client.caller(),
                      client.memory(),
                      CompletableFuture.anyOf(cancelled, client.hungUp())),
                  request);
      if (request.method().equals("initialize")) {
        call.setHeader(SESSION, Ids.next());
      }
      call.send(200, JSON, reply);
    } finally {
      pending.remove(key, cancelled);
    }
  }

  @Override
  public void refuse(Parley call, Refusal refusal) throws IOException {
    if (refusal.code() == ErrorCode.UNAUTHENTICATED) {
      call.setHeader("WWW-Authenticate", "Bearer");
    }
    if (refusal.code().isRetryable()) {
      call.setHeader("Retry-After", "1");
    }
    ObjectNode reply = JsonNodeFactory.instance.objectNode().put("jsonrpc", "2.0").putNull("id");
    reply
        .putObject("error")
        .put(
            "code",
            refusal.code() == ErrorCode.MALFORMED_JSON
                ? McpSchema.ErrorCodes.PARSE_ERROR
                : McpSchema.ErrorCodes.INVALID_REQUEST)
        .put("message", refusal.getMessage());
    call.send(refusal.code().status(), JSON, reply.toString().getBytes(UTF_8));
  }
}

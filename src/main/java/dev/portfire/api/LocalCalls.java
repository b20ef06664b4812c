package dev.portfire.api;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.run.Json;
import dev.portfire.sandbox.Client;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.CompletableFuture;

/** Serves {@link Routes} to the operator within this process, where there is no daemon. */
public final class LocalCalls {
  private final Core core;

  public LocalCalls(Core core) {
    this.core = core;
  }

  /** Where an operation is in REST. */
  public record Address(String method, String path) {}

  public static Address addressOf(String operation) {
    Route<?, ?> route = find(operation);
    return new Address(route.method(), route.path());
  }

  private static Route<?, ?> find(String operation) {
    return Routes.ALL.stream()
        .filter(each -> each.name().equals(operation))
        .findFirst()
        .orElseThrow();
  }

  /** A single reply is given as the only event. */
  public void call(
      String operation,
      JsonNode fields,
      InputStream upload,
      OutputStream download,
      Client.Events<JsonNode> events)
      throws IOException, InterruptedException {
    var wires =
        new Wires() {
          @Override
          public CompletableFuture<?> hungUp() {
            return new CompletableFuture<>();
          }

          @Override
          public InputStream body() {
            return upload;
          }

          @Override
          public OutputStream bytes() {
            return download;
          }

          @Override
          public void send(Record event) throws IOException {
            events.send(Json.tree(event));
          }
        };
    try (ByteBudget.Share memory = core.budget().open(Caller.ADMIN.tenant())) {
      Record reply =
          find(operation).answer(new Route.Call(core, Caller.ADMIN, memory, wires), fields);
      if (reply != null) {
        wires.send(reply);
      }
    }
  }
}

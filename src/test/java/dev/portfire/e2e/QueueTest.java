package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("emulated")
class QueueTest {
  private static Server oneAtATime() {
    return Server.seeded().set("CAPACITY_RUNS", "1").set("QUEUE_SIZE", "4").set("QUEUE_MIB", "2");
  }

  private static Api.Events occupy(Api api) {
    return api.stream(python("input()").with("stdin_open", true));
  }

  @Test
  void isBoundedInCountAndBytes() throws IOException {
    try (Server server = oneAtATime().start().awaitReady();
        Api.Events occupant = occupy(server.api)) {
      Api api = server.api;
      Api.Request large = python("print('large')").with("stdin", "x".repeat(700_000));
      CompletableFuture<HttpResponse<String>> first = Api.sendLater(api.posting(large));
      Host.eventually().until(() -> api.count("queued") == 1);
      assertThat(
              Api.problem(Api.send(api.posting(large)), 429, "queue_full").get("detail").asText())
          .contains("bytes");

      CompletableFuture<?> quitter = Api.sendLater(api.posting(python("")));
      Host.eventually().until(() -> api.count("queued") == 2);
      Api.problem(
          Api.send(api.posting(python("")).header("Accept", "application/x-ndjson")),
          429,
          "queue_full");
      quitter.cancel(true);
      Host.eventually().until(() -> api.count("queued") == 1);

      assertThat(api.writeStdin(occupant.id(), "x".repeat(700_000) + "\n", true))
          .as("a full queue does not hold up stdin")
          .isEqualTo(204);
      assertThat(Result.of(first.join()).stdout()).isEqualTo("large\n");
      assertThat(api.output(large)).as("the bytes were given back").isEqualTo("large\n");
    }
  }

  @Test
  void aFloodNeitherShutsOutNorOvertakesAnotherTenant() {
    try (Server server = oneAtATime().start().awaitReady()) {
      Api flood = server.api.newClient("");
      Api victim = server.api.newClient("");
      String occupant = flood.occupy();
      List<String> waiting = List.of(flood.submit(python("")), flood.submit(python("")));
      Api.problem(Api.send(flood.posting(python(""))), 429, "queue_full");
      String late = victim.submit(python("input()").with("stdin_open", true));
      assertThat(List.of(victim.count("running"), victim.count("queued")))
          .as("it sees only its own")
          .containsExactly(0, 1);
      flood.writeStdin(occupant, "", true);
      Host.eventually().until(() -> victim.status(late).equals("running"));
      assertThat(waiting.stream().map(flood::status)).containsOnly("queued");
    }
  }

  @Test
  void andInTime() throws IOException {
    try (Server server = oneAtATime().set("QUEUE_WAIT_MS", "300").start().awaitReady();
        var _ = occupy(server.api)) {
      Api.problem(Api.send(server.api.posting(python(""))), 429, "queue_timeout");
    }
  }
}

package dev.portfire.e2e;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.http.HttpResponse;
import java.util.Comparator;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Random concurrent calls at the life cycle. RACE_SEED and RACE_CALLS ask for others, or more. */
@Tag("vm")
@Timeout(3600)
class SandboxRaceTest {
  private static final long SEED = Long.parseLong(System.getenv().getOrDefault("RACE_SEED", "1"));
  private static final int CALLS =
      Integer.parseInt(System.getenv().getOrDefault("RACE_CALLS", Host.IS_LAB ? "10" : "25"));
  private static final int CLIENTS = 4;
  private static final int QUOTA = 3;
  private static final Set<String> REFUSALS =
      Set.of(
          "sandbox_paused",
          "sandbox_dead",
          "interrupted",
          "quota_exceeded",
          "volume_busy",
          "file_not_found");

  private final List<String> ids = new CopyOnWriteArrayList<>();
  private final Set<String> killed = ConcurrentHashMap.newKeySet();
  private final Set<String> succeeded = ConcurrentHashMap.newKeySet();

  @Test
  void theInvariantsHold() {
    try (Server server = Server.seeded().set("CAPACITY_MEMORY_MIB", "10000").start()) {
      String tenant = server.api.newTenant("'quota': {'vms': " + QUOTA + "}");
      Api client = server.api.newKey(tenant, "run", "read", "audit");
      client.ask("POST /v1/volumes", "{'name': 'data', 'size_mib': 64}");
      ids.add(Box.make(client, "").id());
      IntStream.range(0, CLIENTS)
          .mapToObj(
              index ->
                  CompletableFuture.runAsync(
                      () -> {
                        var random = new Random(SEED * CLIENTS + index);
                        IntStream.range(0, CALLS).forEach(_ -> callOnce(client, random));
                      },
                      Thread::startVirtualThread))
          .toList()
          .forEach(CompletableFuture::join);

      assertThat(succeeded).hasSizeGreaterThan(4);
      List<JsonNode> living = client.get("/v1/sandboxes").get("sandboxes").valueStream().toList();
      assertThat(living.stream().map(each -> each.get("id").asText()))
          .as("only a kill ends one")
          .containsExactlyInAnyOrderElementsOf(
              ids.stream().filter(id -> !killed.contains(id)).toList());
      long running =
          living.stream().filter(each -> each.get("state").asText().equals("running")).count();
      assertThat(running).isLessThanOrEqualTo(QUOTA).isEqualTo(server.vms().size());
      assertThat(living.stream().filter(each -> !each.get("volumes").isEmpty())).hasSizeLessThan(2);
      assertThat(Host.sh("ls " + server.home + "/lockers").lines())
          .as("the volume, and one for each that is paused")
          .hasSize((int) (1 + living.size() - running));
      ids.forEach(
          id ->
              assertThat(historyOf(client, id))
                  .as("seed %d", SEED)
                  .matches(
                      "created( reset| changed| paused( changed)* (resumed|reset))*( paused("
                          + " changed)*)?( ended)?"));

      server.api.halt(tenant);
      client.ask("DELETE /v1/volumes/data", "");
      assertThat(Host.sh("cd " + server.home + "; echo lockers/* vms/*")).isEmpty();
      assertThat(Api.send(server.api.to("/q/metrics")).body())
          .containsPattern("portfire_reserved_memory_bytes 0");
    }
  }

  private static String historyOf(Api client, String id) {
    return client
        .get("/v1/audit?limit=1000&subject=" + id)
        .get("entries")
        .valueStream()
        .sorted(Comparator.comparingLong(entry -> entry.get("seq").asLong()))
        .map(entry -> entry.get("action").asText())
        .filter(action -> action.startsWith("sandbox."))
        .map(action -> action.substring("sandbox.".length()))
        .collect(joining(" "));
  }

  private void callOnce(Api client, Random random) {
    var box = new Box(client, ids.get(Math.max(0, ids.size() - 1 - random.nextInt(3))));
    boolean wasDead = killed.contains(box.id());
    List<String> verbs =
        List.of(
            "create", "pause", "pause", "resume", "resume", "resume", "reset", "fork", "extend",
            "exec", "exec", "write", "read", "kill");
    String verb = verbs.get(random.nextInt(verbs.size()));
    HttpResponse<String> reply =
        switch (verb) {
          case "create" ->
              client.call(
                  "POST /v1/sandboxes",
                  Box.request(
                      random.nextBoolean()
                          ? ""
                          : "'volumes': [{'name': 'data', 'path': '/data'}]"));
          case "extend" -> box.call("POST", "'ttl_ms': 7200000");
          case "exec" -> Api.send(box.starting("sleep 0.2; echo done", ""));
          case "write" -> box.write("file", Integer.toString(random.nextInt(10)).repeat(300_000));
          case "read" -> box.call("GET /files/stat?path=file", "");
          case "kill" -> box.call("DELETE", "");
          default -> box.call("POST /" + verb, "");
        };
    JsonNode answer = Api.parse(reply.body());
    if (reply.statusCode() >= 400) {
      assertThat(answer.get("code").asText()).as("%s: %s", verb, answer).isIn(REFUSALS);
      return;
    }
    assertThat(wasDead && !verb.equals("create")).as("%s worked on the dead", verb).isFalse();
    succeeded.add(verb);
    switch (verb) {
      case "create", "fork" -> ids.addAll(answer.findValuesAsText("id"));
      case "kill" -> assertThat(killed.add(box.id())).as("it dies once").isTrue();
      case "exec" -> assertThat(new Result(answer).exited(0).stdout()).isEqualTo("done\n");
      case "write", "read" ->
          assertThat(answer.get("size").asInt()).as("a file is whole").isEqualTo(300_000);
      default -> {}
    }
  }
}

package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A single host becomes a fleet's first. */
@Tag("fleet")
class FleetMigrationTest {
  private static final List<String> LISTINGS =
      List.of(
          "runs",
          "keys",
          "tenants",
          "usage",
          "sandboxes",
          "volumes",
          "snapshots",
          "secrets",
          "policies",
          "limits");

  @Test
  void allThatItHadWorksOnAHostThatNeverHadIt() {
    try (var cluster = new Cluster();
        var single = new Server(Server.Rights.ROOT_HELPER, "home").start().awaitReady();
        var second = new Server(Server.Rights.ROOT_HELPER, "home")) {
      String tenant = single.api.newTenant("'quota': {'vms': 5}, 'min_isolation': 'emulated'");
      Api old = single.api.newKey(tenant, "run", "read", "keys", "gate", "templates");
      old.ask("PUT /v1/secrets/WORD", "{'value': 'kept-secret', 'plain': true}");
      old.ask("PUT /v1/policies/strict", "{}");
      old.ask("PUT /v1/limits", "{'limits': {'processes': 77}}");
      old.ask("POST /v1/volumes", "{'name': 'data', 'size_mib': 64}");
      new Building(old).build(Building.of("own", "FROM base\nENV FROM=template\n")).digest();
      String stored =
          old.submit(Api.bash("printf 'stored \\xff\\0'").with("metadata", Map.of("a", "é\0")));
      JsonNode result = old.await(stored).json();
      Box box =
          Box.make(old, "'env': {'A': 'variable'}, 'volumes': [{'name': 'data', 'path': '/data'}]");
      int pid = box.remember("remembered");
      box.sh("echo volume >/data/note; echo file >~/note");
      box.ask("POST /snapshots", "'name': 'saved'");
      String waiting = old.submit(Api.bash("echo waited").with("approval", true));
      single.stop("TERM");

      cluster.enrol(single, "first");
      assertThat(single.withItsSettings("serve --listen 127.0.0.1:0").stderr())
          .contains("portfire store migrate");
      assertThat(single.withItsSettings("store migrate").stderr())
          .contains("sandboxes are running: " + box.id());
      Stream.of("STORE_URL", "S3_BUCKET", "FLEET_KEY_FILE", "FLEET_ADDRESS")
          .forEach(name -> single.set(name, ""));
      Api again = new Api(single.start().api.url(), old.key());
      new Box(again, box.id()).pause();
      List<JsonNode> before = LISTINGS.stream().map(name -> again.get("/v1/" + name)).toList();
      single.stop("TERM");
      String log = single.withItsSettings("audit export").succeeded();

      assertThat(cluster.enrol(single, "first").withItsSettings("store migrate").succeeded())
          .containsPattern("runs +2\n");
      assertThat(single.withItsSettings("audit export").succeeded()).isEqualTo(log);
      assertThat(single.withItsSettings("store migrate").stderr()).contains("to move");
      Api moved =
          new Api(cluster.enrol(second, "second").start().awaitReady().api.url(), old.key());
      assertThat(second.api.key()).isEqualTo(single.api.key());
      assertThat(LISTINGS.stream().map(name -> moved.get("/v1/" + name)).toList())
          .isEqualTo(before);
      assertThat(moved.get("/v1/runs/" + stored)).isEqualTo(result);
      second.api.ask(
          "POST /v1/approvals/" + second.api.nextApproval().get("id").asText() + "/approve", "");
      assertThat(moved.await(waiting).stdout()).isEqualTo("waited\n");
      assertThat(
              moved.output(
                  Api.bash("echo $FROM ${#WORD}")
                      .with("template", "own")
                      .with("secrets", List.of("WORD"))))
          .isEqualTo("template 11\n");
      Api.problem(moved.call("DELETE /v1/volumes/data", ""), 409, "volume_busy");
      Box there = new Box(moved, box.id());
      there.resume();
      assertThat(there.recall(pid) + " " + there.sh("echo $A $(cat /data/note)"))
          .isEqualTo("remembered variable volume");
      assertThat(Box.make(moved, "'snapshot': 'saved'").sh("cat ~/note")).isEqualTo("file");

      single.start().awaitReady();
      assertThat(single.withItsSettings("audit verify").succeeded()).startsWith("intact");
      assertThat(single.withItsSettings("backup >/dev/null").stderr())
          .contains("Back up the database");
      assertThat(single.api.halt(tenant)).isEqualTo(2);

      Api oldAdmin = single.api;
      single.withItsSettings("store new-admin-key").succeeded();
      single.stop("TERM");
      Api.problem(
          new Api(single.start().api.url(), oldAdmin.key()).call("GET /v1/caller", ""),
          401,
          "unauthenticated");
      single.api.get("/v1/hosts");
    }
  }
}

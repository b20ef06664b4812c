package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.store.Store;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What is kept over a stop, a crash, and a move to another home. */
@Tag("long")
class RestartTest {
  private static Server oneAtATime() {
    return Server.seeded().set("CAPACITY_RUNS", "1");
  }

  private static HttpResponse<String> keyed(Server server, Api.Request request, String key) {
    return Api.send(server.api.posting(request).header("Idempotency-Key", key));
  }

  @Test
  void sigtermLetsRunsFinishAndKeepsTheAsyncQueue() throws IOException {
    try (Server server = oneAtATime().set("DRAIN_MS", "600000").start().awaitReady();
        Api.Events run = server.api.stream(python("print(input())").with("stdin_open", true))) {
      Api api = server.api;
      String queued = api.submit(python("print('later')"));
      String unwanted = api.submit(python(""));
      CompletableFuture<HttpResponse<String>> waiting = Api.sendLater(api.posting(python("")));
      Host.eventually().until(() -> api.count("queued") == 3);
      Host.sh("kill " + server.pid());
      Api.problem(waiting.join(), 503, "not_started");
      Api.problem(Api.send(api.posting(python(""))), 503, "not_started");
      Host.eventually().until(() -> !server.isReady());
      new Result(api.ask("POST /v1/runs/" + unwanted + "/cancel", "")).ended("cancelled");
      api.writeStdin(run.id(), "in time", true);
      assertThat(new Result(run.last()).exited(0).stdout()).isEqualTo("in time\n");
      server.awaitExit();
      assertThat(server.start().api.await(queued).exited(0).stdout()).isEqualTo("later\n");
      server.api.await(unwanted).ended("cancelled");
    }
  }

  @Test
  void afterSigkillRunsThatWereCutOffSaySoAndNoneRunsTwice() {
    try (Server server = oneAtATime().start().awaitReady()) {
      Api.Request random = python("import os; print(os.urandom(8))");
      Result.of(keyed(server, random, "forgotten"));
      Api.Request stored = python("import os; print(os.urandom(8))").with("store", true);
      Result first = Result.of(keyed(server, stored, "stored"));
      String running = server.api.occupy();
      String queued = server.api.submit(python("print('later')"));
      server.stop("KILL");
      Api api = server.start().api;
      assertThat(api.await(running).ended("lost").json().at("/error/detail").asText())
          .contains("the daemon stopped");
      assertThat(api.await(queued).exited(0).stdout()).isEqualTo("later\n");
      assertThat(Result.of(keyed(server, stored, "stored"))).isEqualTo(first);
      Api.problem(keyed(server, random, "forgotten"), 410, "result_expired");
      assertThat(api.get("/v1/runs").get("runs")).hasSize(4);
      assertThat(api.call("GET /q/metrics", "").body())
          .contains("portfire_runs_total{status=\"lost\"} 1.0");
      assertThat(server.portfire("audit verify").succeeded()).startsWith("intact");
    }
  }

  @Test
  void aBackupOfALiveDaemonRestoresElsewhere() {
    try (Server old = oneAtATime().start().awaitReady();
        Server fresh = Server.seeded()) {
      Api client = old.api.newClient("'quota': {'vms': 5}");
      Result done = client.await(client.submit(python("print('kept')")));
      client.occupy();
      String queued = client.submit(python(""));
      String file = old.directory + "/backup.tar.gz";
      old.portfire("backup >" + file).succeeded();

      assertThat(
              Host.attempt(
                      "PORTFIRE_AUDIT_DIRECTORY="
                          + old.directory
                          + "/wrong "
                          + old.command("backup >/dev/null"))
                  .stderr())
          .contains("the audit log's key is not in");
      assertThat(old.portfire("restore <" + file).stderr()).contains("another daemon is serving");
      assertThat(fresh.portfire("restore < <(head -c -9 " + file + ")").stderr())
          .contains("cannot restore");
      fresh.portfire("restore <" + file).succeeded();
      assertThat(fresh.portfire("restore <" + file).stderr()).contains("is in the way");

      var moved = new Api(fresh.start().api.url(), client.key());
      assertThat(fresh.api.key()).isEqualTo(old.api.key());
      assertThat(moved.await(done.text("id"))).isEqualTo(done);
      assertThat(moved.get("/v1/tenants").at("/tenants/0/quota/vms").asInt()).isEqualTo(5);
      assertThat(moved.status(queued)).as("it may have run since").isEqualTo("lost");
      assertThat(fresh.portfire("audit verify").succeeded()).startsWith("intact");

      assertThat(fresh.api.get("/v1/audit?action=daemon.restored").get("entries")).hasSize(1);
      fresh.stop("TERM");
      try (Store store = Store.openExisting(Path.of(fresh.home, "portfire.db"))) {
        store.write(database -> database.execute("DELETE FROM audit WHERE seq = 2"));
      }
      Shell verify = fresh.portfire("audit verify");
      assertThat(verify.status() + " " + verify.stdout())
          .startsWith("1 entries 2 to 2 were removed");
    }
  }
}

package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.Callable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What a fleet asks of Firecracker and its jailer. Both daemons are on the lab's host. */
@Tag("lab-fleet")
class FleetLabTest {
  private static String stateOf(Server host, String name) {
    return host.api
        .get("/v1/hosts")
        .get("hosts")
        .valueStream()
        .filter(each -> each.get("name").asText().equals(name))
        .map(each -> each.get("state").asText())
        .findFirst()
        .orElse("");
  }

  private static Server host(Cluster cluster, Server server, String name) {
    cluster
        .enrolInLab(server, name)
        .set("FLEET_LEASE_MS", "150000")
        .set("CAPACITY_MEMORY_MIB", "4000")
        .start()
        .awaitReady();
    Host.eventually().until(() -> stateOf(server, name).equals("serving"));
    return server;
  }

  @Test
  void aSandboxMovesWithItsMemoryAndItsVolumeAndIsStoppedWhileItsHostIsFenced() {
    try (var cluster = new Cluster();
        var first = host(cluster, new Server(Server.Rights.ROOT_HELPER, "home"), "first");
        var second = host(cluster, Server.seededFrom(first, Server.Rights.ROOT_HELPER), "second")) {
      second.api.ask("POST /v1/volumes", "{'name': 'data', 'size_mib': 64}");
      Box box = Box.make(first.api, "'volumes': [{'name': 'data', 'path': '/data'}]");
      int pid = box.remember("remembered");
      box.sh("echo written >/data/note");

      first.api.ask("POST /v1/hosts/first/drain", "");
      Host.eventually()
          .atMost(Host.PATIENCE.multipliedBy(2))
          .until(() -> stateOf(first, "first").equals("drained") && box.state().equals("running"));
      assertThat(List.of(first.keptVms().size(), second.keptVms().size())).containsExactly(0, 1);
      assertThat(
              box.info().get("isolation").asText()
                  + " "
                  + box.recall(pid)
                  + " "
                  + box.sh("cat /data/note"))
          .isEqualTo("microvm remembered written");

      box.background("while :; do :; done");
      String ticks = "awk '{print $14 + $15}' /proc/" + second.keptVms().getFirst().pid() + "/stat";
      Callable<Long> spent =
          () ->
              Long.parseLong(
                  Host.sh("before=$(" + ticks + "); sleep 3; echo $(($(" + ticks + ") - before))"));
      Host.eventually().until(spent, count -> count > 10);
      cluster.postgres.crash();
      try {
        Host.eventually().until(spent, count -> count == 0);
        assertThat(second.log()).contains("this host is fenced");
      } finally {
        cluster.postgres.start();
      }
      Host.eventually().until(second::isReady);
      assertThat(new Box(second.api, box.id()).recall(pid)).isEqualTo("remembered");
      Host.eventually().until(() -> box.call("DELETE", "").statusCode() == 200);
    }
  }
}

package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Undo;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;

/**
 * For tests of three hosts behind HAProxy. A class has a fleet of its own, and each test a tenant.
 */
abstract class Fleeted {
  static Cluster cluster;
  static Server one;
  static Server two;
  static Server three;

  /** The operator, through the balancer. */
  static Api admin;

  final String tenant = admin.newTenant("");
  final Api client =
      admin.newKey(tenant, "run", "read", "keys", "gate", "audit", "approve", "templates");

  @BeforeAll
  static void found() {
    cluster = new Cluster();
    cluster.withHosts(3);
    one = cluster.hosts.get(0);
    two = cluster.hosts.get(1);
    three = cluster.hosts.get(2);
    admin = new Api(cluster.startBalancer(), one.api.key());
  }

  @AfterAll
  static void dissolve() {
    cluster.close();
  }

  /**
   * Whatever happened, all hosts serve again, nothing is counted that is not there, and the log is
   * whole.
   */
  @AfterEach
  final void leavesNothing() {
    cluster.hosts.forEach(cluster::awaitServing);
    Host.eventually()
        .until(
            () -> cluster.hosts.stream().allMatch(host -> cluster.weightOf(host).startsWith("UP")));
    admin.halt(tenant);
    Host.eventually()
        .untilAsserted(
            () -> {
              assertThat(cluster.sql(Long.class, "SELECT vms + memory_mib FROM tenant_loads"))
                  .allMatch(sum -> sum == 0);
              assertThat(
                      cluster.sql(
                          String.class,
                          "SELECT id FROM holdings UNION SELECT sandbox_id FROM volume_claims UNION"
                              + " SELECT id FROM runs WHERE ended_at IS NULL"))
                  .isEmpty();
              assertThat(cluster.hosts).allMatch(host -> host.vms().isEmpty());
            });
    for (Server host : cluster.hosts) {
      assertThat(host.api.ask("POST /v1/audit/verify", "").get("faults")).isEmpty();
      assertThat(host.log()).doesNotContain("SEVERE", "ERROR", "Exception");
    }
  }

  /** The tenant's key, at that host. */
  final Api at(Server host) {
    return new Api(host.api.url(), client.key());
  }

  final Box via(Server host, Box box) {
    return new Box(at(host), box.id());
  }

  final void limit(String quota) {
    admin.ask("POST /v1/tenants/" + tenant, "{'quota': {" + quota + "}}");
  }

  final Box withVolume(Server host) {
    return Box.make(at(host), "'volumes': [{'name': 'data', 'path': '/data'}]");
  }

  /** Until the result is closed. */
  static Undo drained(Server host) {
    String call = "POST /v1/hosts/" + cluster.nameOf(host) + "/drain";
    host.api.ask(call, "");
    var undo = new Undo();
    undo.own(() -> host.api.ask(call, "{'undo': true}"));
    return undo;
  }
}

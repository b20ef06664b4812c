package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * One daemon with every level that this host can have. With no pool, the only guests are the
 * tests'.
 */
@Tag("isolation")
class IsolationTest {
  private static final String WAIT = "import time; print('up', flush=True); time.sleep(9999)";
  private static Server server;

  @BeforeAll
  static void start() {
    server = new Server(Server.Rights.ROOT_HELPER, "h".repeat(150));
    server.offering("gvisor", "container", Host.VMS).set("ISOLATION_DEFAULT", "container");
    server.start().awaitReady();
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  @AfterEach
  void settle() {
    server.api.halt("default");
    server.awaitIdle();
  }

  private static String levelOf(Api api, String asked) {
    return api.run(Api.python("pass").with("isolation", asked)).exited(0).text("isolation");
  }

  private static Box box(String level, String more) {
    return Box.make(server.api, "'isolation': '" + level + "'" + more);
  }

  private static String refused(HttpResponse<String> reply) {
    return Api.problem(reply, 422, "isolation_unavailable").get("field").asText();
  }

  @Test
  void aRequestAndATenantChoose() {
    String strongest = Host.IS_LAB ? "microvm" : "gvisor";
    assertThat(
            Stream.of(null, "GVisor", "container", Host.VMS, "strongest")
                .map(asked -> levelOf(server.api, asked)))
        .containsExactly("container", "gvisor", "container", Host.VMS, strongest);

    String tenant = server.api.newTenant("'min_isolation': 'gvisor'");
    Api careful = server.api.newKey(tenant, "run", "read");
    assertThat(Stream.of(null, "container", "emulated").map(asked -> levelOf(careful, asked)))
        .containsOnly("gvisor");
    Box box = Box.make(careful, "'isolation': 'container'");
    assertThat(box.info().get("isolation").asText()).isEqualTo("gvisor");
    assertThat(careful.get("/v1/isolation").get("min_isolation").asText()).isEqualTo("gvisor");

    server.api.ask("POST /v1/tenants/" + tenant, "{'min_isolation': 'microvm'}");
    Api.problem(box.call("POST /reset", ""), 422, "isolation_unavailable");
    server.api.ask("POST /v1/tenants/" + tenant, "{'min_isolation': 'none'}");
    assertThat(levelOf(careful, null)).isEqualTo("container");
    Api.problem(
        server.api.call("POST /v1/tenants/" + tenant, "{'min_isolation': 'much'}"),
        400,
        "invalid_request");
    server.api.halt(tenant);
  }

  @Test
  void theHostSaysWhatItOffersAndWhyNotTheRest() {
    JsonNode reply = server.api.get("/v1/isolation");
    assertThat(reply.get("default_isolation").asText()).isEqualTo("container");
    assertThat(reply.get("levels").findValuesAsText("isolation"))
        .containsExactly("microvm", "microvm-unjailed", "gvisor", "container", "emulated");
    assertThat(reply.at("/levels/1").toString()).contains("\"offered\":false", "does not list it");
    assertThat(reply.at("/levels/2").toString())
        .contains("\"offered\":true", "runsc version", "\"saving\"");
    assertThat(
            Host.attempt(
                    "PORTFIRE_ISOLATION_ENABLED=container PORTFIRE_CONTAINER_PATH=/bin/true "
                        + server.command("doctor"))
                .stdout())
        .containsPattern("ok +gvisor +offered")
        .containsPattern(
            "ok +microvm-unjailed +not offered: portfire.isolation.enabled does not list it")
        .containsPattern("fail +container +listed, but it needs runc 1.1");
  }

  @Test
  void aBuiltTemplateRunsOnEachRuntimeUnlessItsUserCannotBeMapped() throws IOException {
    Api api = server.api;
    var building = new Building(api);
    String context = building.upload(Map.of("note", "copied".getBytes(UTF_8)));
    String dockerfile = "FROM base\nCOPY note /opt/note\nENV WORD=set\nWORKDIR /srv/own\nUSER ";
    building.build(Building.of("own", dockerfile + "1234").with("context", context)).digest();
    assertThat(building.build(Building.of("high", "FROM base\nUSER 70000")).failure())
        .startsWith("isolation_unavailable: template: the isolation container cannot");
    for (String level : List.of("gvisor", "container")) {
      Api.Request run =
          Api.bash("echo $(</opt/note) $WORD $PWD $UID; echo >/opt/note || echo kept; echo >here")
              .with("isolation", level);
      assertThat(api.output(run.with("template", "own")))
          .isEqualTo("copied set /srv/own 1234\nkept\n");
    }
    Api careful = api.newKey(api.newTenant("'min_isolation': 'gvisor'"), "templates");
    if (!Host.IS_LAB) { // where the only VM is weaker than that
      assertThat(
              new Building(careful)
                  .build(Building.of("ran", "FROM base\nUSER user\nRUN true"))
                  .failure())
          .startsWith("isolation_unavailable");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"gvisor", "container"})
  void whatALevelCannotDoIsRefusedByName(String level) {
    Api api = server.api;
    api.ask("PUT /v1/grants/default", "{'root': true, 'network': {'allow': ['*:*']}}");
    Map.of(
            "trace", "'trace': true",
            "paths", "'paths': {'read': ['/usr']}",
            "on_anomaly", "'on_anomaly': 'kill'",
            "deterministic", "'deterministic': {}",
            "network.allow", "'network': {'allow': ['api.test:*']}")
        .forEach(
            (field, asked) -> {
              String fields = "'isolation': '" + level + "', " + asked;
              assertThat(refused(api.call("POST /v1/runs", "{'code': 'pass', " + fields + "}")))
                  .isEqualTo(field);
              assertThat(refused(api.call("POST /v1/sandboxes", Box.request(fields))))
                  .isEqualTo(field);
            });
    Map.of(
            "sudo", "'sudo': true",
            "volumes", "'volumes': [{'name': 'a', 'path': '/a'}]",
            "snapshot", "'snapshot': 'a'",
            "on_timeout", "'on_timeout': 'pause'",
            "limits.disk_mib", "'limits': {'disk_mib': 129}",
            "limits.disk_ops_per_second", "'limits': {'disk_ops_per_second': 10}")
        .forEach(
            (field, asked) ->
                assertThat(
                        refused(
                            api.call(
                                "POST /v1/sandboxes",
                                Box.request("'isolation': '" + level + "', " + asked))))
                    .isEqualTo(field));

    Box box = box(level, "");
    int pid = box.remember("unharmed");
    assertThat(
            Stream.of("pause", "fork", "snapshots")
                .map(call -> refused(box.call("POST /" + call, ""))))
        .containsExactly("pause", "fork", "snapshot");
    assertThat(refused(box.call("POST", "'on_timeout': 'pause'"))).isEqualTo("on_timeout");
    assertThat(refused(box.call("POST", "'network': {'allow': ['api.test:*']}")))
        .isEqualTo("network.allow");
    assertThat(box.recall(pid)).isEqualTo("unharmed");
    assertThat(box.info().at("/limits/disk_mib").asInt()).isEqualTo(128);
    assertThat(box.info().hasNonNull("anomaly")).as("no score is made up").isFalse();
  }

  @Test
  void rootIsForGvisorAloneAndReachesNothingOfTheHosts() {
    server.api.ask("PUT /v1/grants/default", "{'root': true}");
    assertThat(
            refused(
                server.api.call(
                    "POST /v1/sandboxes", Box.request("'isolation': 'container', 'root': true"))))
        .isEqualTo("root");
    Box box = box("gvisor", ", 'root': true");
    String escape =
        """
        import os
        open('/etc/motd', 'w').write('mine')
        os.chroot('/tmp'); os.chdir('../' * 9); os.chroot('.')
        for path in '/.portfire/io/file', '/.portfire/agent', '/etc/passwd':
            try: open(path, 'a')
            except OSError: print('refused')
        """;
    assertThat(box.exec(Box.python(escape), "'user': 'root'").exited(0).stdout())
        .isEqualTo("refused\n".repeat(3));
    assertThat(box.sh("cat /etc/motd")).isEqualTo("mine");
    assertThat(box("gvisor", "").sh("cat /etc/motd 2>&1 || true")).isNotEqualTo("mine");
    box.ask("POST /reset", "");
    assertThat(box.sh("cat /etc/motd 2>&1 || true")).isNotEqualTo("mine");
  }

  @ParameterizedTest
  @ValueSource(strings = {"gvisor", "container"})
  void fromOutsideItIsNobodysAndNoImageIsMounted(String level) throws IOException {
    try (Api.Events run = server.api.stream(Api.python(WAIT).with("isolation", level))) {
      run.expect("up\n");
      String runtime = server.vms().getFirst().pid();
      String all =
          "for pid in " + String.join(" ", server.vms().getFirst().processes()) + "; do %s; done";
      assertThat(
              Host.sh(all.formatted("awk '/^[UG]id:/ {print $2; print $3}' /proc/$pid/status"))
                  .lines()
                  .map(Long::parseLong))
          .hasSizeGreaterThan(8)
          .allMatch(id -> id >= 0x70800000L && id < 0x70810000L);
      for (String namespace : List.of("user", "mnt", "pid", "net", "ipc", "uts")) {
        assertThat(Host.sh(all.formatted("readlink /proc/$pid/ns/" + namespace)))
            .doesNotContain(Host.sh("readlink /proc/self/ns/" + namespace));
      }
      assertThat(Host.sh("cat /proc/" + runtime + "/mounts"))
          .contains(" /root ")
          .doesNotContainPattern(" /root erofs|/dev/loop");
      assertThat(Host.sh("ls /proc/" + runtime + "/root/dev"))
          .contains("null")
          .doesNotContain("kvm");
    }
  }

  @Test
  void underGvisorAProgramThatWillNotStayFrozenIsKilled() {
    server.api.ask("PUT /v1/grants/default", "{'network': {'allow': ['*:*']}}");
    String waking =
        """
        import ctypes, signal, socket, struct
        libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
        libc.timer_create(1, struct.pack('qi52x', 0, signal.SIGCONT), ctypes.byref(timer))
        libc.timer_settime(timer, 0, struct.pack('4q', 0, 2_000_000, 0, 2_000_000), None)
        held = socket.create_connection(('api.test', 7000))
        held.send(b'hello')
        while True: pass
        """;
    Result result =
        server.api.run(
            Api.python(waking)
                .with("isolation", "gvisor")
                .with("network", Map.of("allow", List.of("api.test:7000 approval"))));
    assertThat(result.ended("signalled").text("signal")).isEqualTo("9");
  }

  @Test
  void aContainersProgramHasNoCapabilityToGain() {
    assertThat(
            server
                .api
                .output(
                    Api.bash(
                        "grep -E '^(Cap|NoNew|Seccomp:)' /proc/self/status | cut -f2; cat"
                            + " /proc/self/uid_map"))
                .split("\\s+"))
        .containsExactly(
            Stream.concat(
                    Collections.nCopies(5, "0".repeat(16)).stream(),
                    Stream.of("1", "2", "0", "1887436800", "65536"))
                .toArray(String[]::new));
  }

  @Test
  void aCrashLeavesNoRunAndLosesNoSandbox() throws IOException {
    Map<Box, Integer> boxes = new LinkedHashMap<>();
    for (String level : List.of("gvisor", "container")) {
      Box box = box(level, "");
      boxes.put(box, box.remember(level));
    }
    List<Server.Vmm> runs;
    try (Api.Events one = server.api.stream(Api.python(WAIT).with("isolation", "gvisor"));
        Api.Events two = server.api.stream(Api.python(WAIT).with("isolation", "container"))) {
      one.expect("up\n");
      two.expect("up\n");
      server.stop("KILL");
      List<Server.Vmm> kept = server.keptVms();
      runs = server.vms().stream().filter(vm -> !kept.contains(vm)).toList();
    }
    assertThat(runs).hasSize(2).allMatch(vm -> Host.isAlive(vm.pid()));
    server.start();
    assertThat(server.remainsOf(runs)).isEmpty();
    assertThat(
            boxes.entrySet().stream()
                .map(each -> new Box(server.api, each.getKey().id()).recall(each.getValue())))
        .containsExactly("gvisor", "container");

    // A level that is no longer offered loses its sandboxes, and leaves nothing of them.
    List<Server.Vmm> before = server.keptVms();
    server.stop("TERM");
    server.set("ISOLATION_ENABLED", "container").start();
    try {
      assertThat(
              boxes.keySet().stream()
                  .map(box -> new Box(server.api, box.id()))
                  .map(box -> box.info().get("isolation").asText() + " " + box.state()))
          .containsExactly("gvisor dead lost", "container running");
      assertThat(before.stream().map(vm -> server.remainsOf(List.of(vm)).isEmpty()))
          .containsExactlyInAnyOrder(true, false);
    } finally {
      server.stop("TERM");
      server.set("ISOLATION_ENABLED", "gvisor,container," + Host.VMS).start();
    }
  }

  @Test
  void aRuntimeThatIsMissingOrTooOldStopsTheStart() {
    String old = server.directory + "/old-runsc";
    Host.sh(
        "printf '#!/bin/sh\\necho runsc version release-20210101.0\\n' >%1$s; chmod +x %1$s"
            .formatted(old));
    Map.of(old, "it needs runsc 20221219 or later", old + "-gone", old + "-gone")
        .forEach(
            (program, complaint) -> {
              Shell start =
                  Host.attempt(
                      "PORTFIRE_CONFIG=/dev/null PORTFIRE_HOME=%s/other PORTFIRE_ISOLATION_ENABLED=gvisor PORTFIRE_GVISOR_PATH=%s %s serve --listen 127.0.0.1:0"
                          .formatted(server.directory, program, Shell.quote(Host.launcher())));
              assertThat(start.status()).isNotZero();
              assertThat(start.stdout() + start.stderr())
                  .contains("portfire.isolation.enabled lists gvisor, but", complaint);
            });
  }
}

package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.http.HttpRequest.BodyPublishers;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Dockerfiles, and the life of what they make. */
@Tag("vm")
@Timeout(3600)
@Tag("forwarded")
class TemplatesTest extends Gated {
  private static final String DOCKERFILE =
      """
      ARG FIRST=base
      FROM $FIRST AS unused
      RUN exit 1

      FROM $FIRST AS parent
      ARG WORD=default
      FROM parent AS tools
      COPY <<END /made/here
      $WORD \\$WORD
      END

      FROM $FIRST
      LABEL a=b
      EXPOSE 80
      ENV GREETING="hello there" PATH=/opt/bin:$PATH
      SHELL ["bash", "-ec"]
      RUN <<END
      echo 'app:x:2000:2000::/home/app:/bin/sh' >>/etc/passwd
      mkdir -p /opt/bin /run/app /srv/app/inner; cd /opt/bin
      curl -s http://api.test:$HTTP/app/$MARK >/dev/null
      echo fetched in "$(cat /proc/sys/kernel/hostname)"
      echo one >first; ln first second; chown 7:8 first; chmod 4755 first
      python3 -c 'import os; os.setxattr("first", "user.k", b"\\xff")'
      rm /usr/bin/git; rm -r /usr/share/doc; mkdir /usr/share/doc; mv /usr/share/zoneinfo/Arctic /opt
      sleep 1000 &
      END
      USER app
      WORKDIR /srv/app
      COPY --from=tools /made/ made/
      COPY --chown=app --chmod=750 *.py data ./
      ADD bundle.tar unpacked
      ENTRYPOINT ["python3", "start.py"]
      CMD ["usual"]
      """;

  private final Api maker = api.newKey(tenant, "templates", "run");
  private final Building building = new Building(maker);

  @AfterEach
  void deleteTheTenant() {
    api.ask("DELETE /v1/tenants/" + tenant, "");
  }

  private String context(String data) throws IOException {
    return building.upload(
        Map.of(
            "start.py", "import sys, os; print(*sys.argv[1:], os.getcwd())".getBytes(UTF_8),
            "secret.py", new byte[1],
            "data/inner/x", data.getBytes(UTF_8),
            "bundle.tar", Building.tar(Map.of("in/side", new byte[3])),
            ".dockerignore", "\ufeff# no\r\nsecret*\r\n".getBytes(UTF_8)));
  }

  private Api.Request app(String dockerfile, String data) throws IOException {
    return Building.of("App", fill(dockerfile))
        .with("context", context(data))
        .with("build_args", Map.of("WORD", "given", "WROD", ""));
  }

  private String sh(String template, String script) {
    return maker.output(Api.bash(script).with("template", template).limit("cpu_percent", 100));
  }

  @Test
  void aDockerfileBecomesVersionsThatAreTaggedMovedAndCollected() throws IOException {
    assertThat(building.build(app(DOCKERFILE, "1")).failure())
        .startsWith("forbidden: a RUN as root");
    grant(", 'root': true");
    Building.Outcome first = building.build(app(DOCKERFILE, "1"));
    String digest = first.digest();
    assertThat(first.log())
        .contains("no ARG takes WROD\n", "line 17: RUN <<END\nfetched in portfire\n");
    assertThat(
            sh(
                "app",
                """
                echo "$(id -un) $HOME $PWD $GREETING"; cat made/here
                stat -c '%n %u:%g %a %h' /opt/bin/* start.py inner inner/x made /run/app unpacked/in/side
                python3 -c 'import os; print(os.getxattr("/opt/bin/second", "user.k"))'
                echo /usr/bin/gi[t] /usr/share/doc/* /usr/share/zoneinfo/Arc* /opt/Arctic/* secret*
                touch new ~/new /tmp/new && echo x >>start.py && ! touch /opt/new 2>/dev/null
                """))
        .isEqualTo(
            """
            app /home/app /srv/app hello there
            given $WORD
            /opt/bin/first 7:8 4755 2
            /opt/bin/second 7:8 4755 2
            start.py 2000:2000 750 1
            inner 2000:2000 750 2
            inner/x 2000:2000 750 1
            made 0:0 755 2
            /run/app 0:0 755 2
            unpacked/in/side 4321:0 644 1
            b'\\xff'
            /usr/bin/gi[t] /usr/share/doc/* /usr/share/zoneinfo/Arc* /opt/Arctic/Longyearbyen secret*
            """);
    Result started = maker.run(Api.request().with("template", "app")).exited(0);
    assertThat(started.stdout()).isEqualTo("usual /srv/app\n");
    assertThat(started.text("template_digest")).isEqualTo(digest);
    assertThat(maker.output(Api.request().with("template", "app").with("args", List.of("other"))))
        .isEqualTo("other /srv/app\n");
    Api.problem(
        Api.send(api.posting(Api.bash("").with("template", "app"))), 400, "unknown_template");

    String saved = "\ufeff" + DOCKERFILE.replace("RUN", "run").replace("\n", "\r\n");
    assertThat(building.build(app(saved, "1")).digest()).isEqualTo(digest);
    Box box = Box.make(maker, "'template': 'app'");
    assertThat(building.build(app(DOCKERFILE, "2")).digest()).isNotEqualTo(digest);
    assertThat(sites.seen(mark)).as("its RUN ran once").hasSize(1);

    assertThat(
            building
                .build(
                    app(DOCKERFILE + "RUN echo tried; curl -s other.test:$HTTP", "3")
                        .with("network", json("{'allow': ['api.test:$HTTP']}")))
                .failure())
        .startsWith("build_failed: line 34, RUN echo tried")
        .contains("exited with 6", "denied other.test", "last output: tried");
    assertThat(sh("app", "cat inner/x")).isEqualTo("2");
    assertThat(sh("app@" + digest, "cat inner/x")).isEqualTo("1");
    maker.ask("POST /v1/templates/app@" + digest + "/tags", "{'tag': 'Old'}");
    byte[] exported = Api.open(maker.to("/v1/templates/app:old/export")).body().readAllBytes();

    maker.ask("DELETE /v1/templates/app:latest", "");
    maker.ask("DELETE /v1/templates/app:old", "");
    assertThat(maker.get("/v1/templates?name=app").get("templates")).as("untagged").hasSize(2);

    String images = "ls " + server.home + "/images";
    List<String> before = Host.sh(images).lines().toList();
    maker.ask("DELETE /v1/templates/app", "");
    if (!Server.SHARED_IS_OF_A_FLEET) { // whose hosts keep a copy for half an hour after its use
      Host.eventually().until(() -> !Host.sh(images).lines().toList().containsAll(before));
    }
    box.sh("echo kept >note");
    box.pause();
    box.resume();
    assertThat(box.sh("echo $(id -un) $PWD $GREETING $(cat note inner/x)").strip())
        .isEqualTo("app /srv/app hello there kept 1");
    assertThat(box.ask("DELETE", "").get("template_digest").asText()).isEqualTo(digest);

    String archive = building.upload(BodyPublishers.ofByteArray(exported));
    assertThat(building.build(Building.of("moved").with("archive", archive)).digest())
        .isEqualTo(digest);
  }

  @Test
  void aTemplateDeclaresItsLanguagesWarmUpAndPool() {
    Api.Request declared =
        Building.of("judge")
            .with("from", "base")
            .with("pool_size", 1)
            .with(
                "languages",
                json(
                    """
                    [{'name': 'Shout', 'file': 'in.txt', 'version': '7', 'run': ['bash', 'out'],
                      'compile': ['bash', '-c', 'echo once >>log; bash -n in.txt && . in.txt compile && cp in.txt out']},
                     {'name': 'python', 'file': 'main.py', 'run': ['python3', 'main.py'], 'preload': ['random']}]
                    """));
    assertThat(building.build(declared.with("warm_up", List.of("ls", "/none"))).failure())
        .contains("warm-up ended with exit code 2", "/none");
    building.build(declared.with("warm_up", List.of("touch", "/tmp/warm"))).digest();
    assertThat(client.get("/v1/languages").get("languages"))
        .contains(json("{'name': 'shout', 'version': '7', 'template': 'judge', 'built': true}"));

    Api.Request python =
        Api.python(
                "import sys, os; r = sys.modules['random']; print(os.listdir('/tmp'), r.random())")
            .with("template", "judge")
            .with("language", "python");
    Result warm =
        Host.eventually().until(() -> maker.run(python), run -> run.text("start").equals("warm"));
    assertThat(warm.exited(0).stdout())
        .startsWith("['warm'] 0.")
        .isNotEqualTo(maker.output(python));

    assertThat(
            maker
                .run(
                    python
                        .with("code", "import random as r; r.f = open('held', 'w'); r.f.write('x')")
                        .collect("held"))
                .exited(0)
                .files())
        .as("a file that a preloaded module holds is flushed")
        .containsEntry("held", "x");

    JsonNode broken = maker.run(shout("if")).ended("compile_failed").json();
    assertThat(broken.get("stderr").asText()).isEmpty();
    assertThat(broken.at("/compile/stderr").asText()).contains("syntax error");
    assertThat(
            maker
                .run(shout("sleep 600").with("compile_timeout_ms", 500))
                .ended("compile_failed")
                .json()
                .at("/compile/status")
                .asText())
        .isEqualTo("timed_out");
    Result once =
        maker.run(shout("[ $1 ] && echo compiling || cat log").with("language", ".TXT")).exited(0);
    assertThat(once.stdout() + once.json().at("/compile/stdout").asText())
        .isEqualTo("once\ncompiling\n");

    Api.Request cases =
        shout(
                """
                [ "$1" = compile ] && return
                echo $(cat log left /tmp/left /dev/shm/left 2>/dev/null) $(wc -l </proc/sysvipc/shm) $(pgrep -c sleep) $1
                tee left /tmp/left /dev/shm/left >>log; ipcmk -M 1 >/dev/null; sleep 600 &
                [ "$1" != slow ] || wait; [ "$1" != bad ]
                """)
            .with(
                "cases",
                json(
                    "[{'stdin': 'a'}, {'stdin': 'b', 'args': ['bad']}, {'args': ['slow'], 'limits':"
                        + " {'timeout_ms': 500}}, {}]"));
    JsonNode all = maker.run(cases).exited(1).json().get("cases");
    assertThat(
            all.valueStream()
                .map(each -> each.get("status").asText() + " " + each.get("exit_code")))
        .containsExactly("exited 0", "exited 1", "timed_out null", "exited 0");
    assertThat(List.of(0, 1, 3).stream().map(index -> all.get(index).get("stdout").asText()))
        .containsExactly("once 1 0\n", "once 1 0 bad\n", "once 1 0\n");
    assertThat(maker.run(cases.with("stop_on_failure", true)).json().get("cases")).hasSize(2);

    maker.ask("DELETE /v1/templates/judge", "");
    server.awaitIdle();
  }

  private static Api.Request shout(String code) {
    return Api.request().with("template", "judge").with("code", code).limit("cpu_percent", 100);
  }

  @Test
  void aVirtualEnvironmentMakesPythonStartAfresh() {
    String dockerfile =
        "FROM base\nCOPY <<END /usr/pyvenv.cfg\ninclude-system-site-packages = false\nEND";
    Building.Outcome built = building.build(Building.of("venv", dockerfile));
    assertThat(built.log()).contains("cannot be started ahead");
    Building.Outcome again = building.build(Building.of("venv", dockerfile));
    assertThat(again.digest()).isEqualTo(built.digest());
    assertThat(again.log()).doesNotContain("in a VM");
    assertThat(maker.output(Api.python("print(6 * 7)").with("template", "venv"))).isEqualTo("42\n");
  }

  @Test
  void aParkedPythonKeepsWhatTheImageHas() {
    String dockerfile =
        """
        FROM base
        WORKDIR /app
        COPY <<END main.py
        print('its own')
        END
        COPY <<END /usr/lib/python3/dist-packages/diary.py
        out = open('out', 'w')
        END
        CMD ["python", "main.py"]
        """;
    Building.Outcome built = building.build(Building.of("own", dockerfile));
    assertThat(built.log()).as(built.digest()).doesNotContain("started ahead");
    assertThat(maker.output(Api.request().with("template", "own"))).isEqualTo("its own\n");

    building.build(Building.of("temporary", dockerfile.replace("/app", "/tmp"))).digest();
    assertThat(
            maker.output(
                Api.python("print(1)").with("template", "temporary").with("language", ".v2")))
        .isEqualTo("1\n");

    JsonNode languages =
        json(
            "[{'name': 'python', 'file': 'main.py', 'run': ['python3', 'main.py'], 'preload':"
                + " ['diary']}]");
    building.build(Building.of("own", dockerfile).with("languages", languages)).digest();
    Api.Request writing = Api.python("import diary; diary.out.write('x')").with("template", "own");
    assertThat(maker.run(writing.collect("out")).exited(0).files()).containsEntry("out", "x");
    assertThat(
            building
                .build(
                    Building.of("own", dockerfile + "ENV PYTHONPATH=/app")
                        .with("languages", languages))
                .failure())
        .contains("do not work with", "PYTHONPATH");
  }

  @Test
  void aBuildEndsWithItsClient() throws IOException {
    try (Api.Events events =
        maker.stream(
            building.starting(Building.of("left", "FROM base\nUSER user\nRUN echo; sleep 3000")))) {
      while (!events.next().get("type").asText().equals("output")) {
        assertThat(api.get("/v1/templates?name=left&tenant=" + tenant).get("templates")).isEmpty();
      }
    }
    assertThat(logged("left", "template.built", 1).getFirst().get("outcome").asText())
        .isEqualTo("build_failed");
    server.awaitIdle();
  }
}

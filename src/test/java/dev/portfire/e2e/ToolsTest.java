package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Ids;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
@Tag("level")
class ToolsTest extends Gated {
  private static final String CALL =
      """
      import portfire
      def call(name, **arguments):
          try: print(portfire.call(name, **arguments))
          except portfire.ToolError as error: print(error.code)
      """;

  private void register(String name, String path, String more) {
    put(
        "tools/" + name,
        "{'url': 'http://api.test:$APP/$MARK/"
            + path
            + "', 'input_schema': {'type': 'object', 'required': ['n'], 'properties': {'n':"
            + " {'type': 'integer'}}}, 'output_schema': {'properties': {'n': {'maximum': 10}}}"
            + more
            + "}");
  }

  @Test
  void bothSchemasHoldForTheModuleAndTheCommand() {
    register("same", "mirror", "");
    register("unlisted", "mirror", "");
    Result result =
        client.run(
            program(
                    CALL
                        + """
                        call('same', n=1, text='Ω')
                        call('same', n='1')
                        call('same', n=11)
                        call('unlisted', n=1)
                        print([sorted(tool) for tool in portfire.tools()], flush=True)
                        os.system('''portfire-tool same '{"n": 2}'; portfire-tool same; echo $?''')
                        """)
                .with("tools", List.of("same")));
    assertThat(result.stdout())
        .isEqualTo(
            """
            {'n': 1, 'text': 'Ω'}
            invalid_arguments
            invalid_output
            unknown_tool
            [['description', 'input_schema', 'name', 'output_schema']]
            {"n": 2}
            1
            """);
    assertThat(sites.seen(mark))
        .extracting(request -> Api.parse(request.get("body").asText()).get("n").toString())
        .containsExactly("1", "11", "2");
    assertThat(denials(result))
        .hasSize(4)
        .contains("tool unlisted: this run was not given that tool");
    assertThat(logged(result.text("id"), "gate.tool", 6))
        .filteredOn(entry -> entry.get("outcome").asText().equals("allowed"))
        .hasSize(2);
  }

  @Test
  void checksRatesAndFailuresAreErrorsThatSayLittle() {
    register(
        "checked",
        "mirror",
        ", 'before': {'block': ['(?i)drop table'], 'url': 'http://api.test:$APP/judge'}, 'after':"
            + " {'block': ['classified']}");
    register("rare", "mirror", ", 'calls_per_minute': 1");
    register("broken", "broken", "");
    register("slow", "slow", ", 'timeout_ms': 300");
    register("unchecked", "mirror", ", 'before': {'url': 'http://api.test:$CLOSED/'}");
    Result result =
        client.run(
            program(
                    CALL
                        + """
                        for text in 'fine', 'DROP TABLE a', 'veto', 'classified': call('checked', n=1, text=text)
                        for name in 'rare', 'rare', 'broken', 'slow', 'unchecked': call(name, n=1)
                        """)
                .with("tools", List.of("checked", "rare", "broken", "slow", "unchecked")));
    assertThat(result.stdout().lines())
        .containsExactly(
            "{'n': 1, 'text': 'fine'}",
            "blocked",
            "blocked",
            "blocked",
            "{'n': 1}",
            "rate_limited",
            "tool_failed",
            "tool_failed",
            "blocked");
    assertThat(result.json().get("denied").toString())
        .contains("vetoed")
        .doesNotContain("internal details", "classified");
    assertThat(sites.seen(mark + "/mirror")).hasSize(3);
  }

  @Test
  void aBackEndGetsItsSecretAndTheProgramDoesNot() {
    String value = Ids.next();
    put("secrets/BACK", "{'value': '" + value + "', 'hosts': ['api.test']}");
    put(
        "tools/echo",
        "{'url': 'https://api.test:$HTTPS/app/$MARK', 'secret': 'BACK', 'input_schema': {},"
            + " 'output_schema': {}}");
    assertThat(
            client.output(
                program(CALL + "print(portfire.call('echo')['headers']['authorization'])")
                    .with("tools", List.of("echo"))))
        .isEqualTo("Bearer " + "*".repeat(20) + "\n");
    assertThat(sites.seen(mark).getFirst().at("/headers/authorization").asText())
        .isEqualTo("Bearer " + value);
  }

  @Test
  void readFileStaysInsideWhatWasShared() {
    String shared = sites.directory + "/" + mark;
    Host.sh(
        "umask 022; mkdir -p %1$s/in; cd %1$s; echo a,b >in/data.csv; echo no >../%2$s.txt; ln -s ../%2$s.txt link.txt; echo no >key.pem"
            .formatted(shared, mark));
    grant(", 'directories': ['" + shared + "']");
    assertThat(
            client.output(
                program(
                        CALL
                            + """
                            print(portfire.call('read_file', path='%1$s/in/data.csv')['content'], end='')
                            for name in '/../$MARK.txt', '.txt', '/link.txt', '/key.pem': call('read_file', path='%1$s' + name)
                            """
                                .formatted(shared))
                    .with("tools", List.of("read_file"))))
        .isEqualTo("a,b\n" + "blocked\n".repeat(4));
  }
}

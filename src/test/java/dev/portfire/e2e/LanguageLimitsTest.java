package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Python's modules and built-ins, and the screen. RecipesTest has JavaScript's. */
@Tag("vm")
@Tag("level")
class LanguageLimitsTest extends Gated {
  @Test
  void onlyTheListedModulesCanBeImportedAndTheirOwnImportsWork() {
    Api.Request request =
        allowing(
                Api.python(
                    """
                    from __future__ import annotations
                    import json.decoder, math, time, helper
                    from xml import dom
                    print(json.dumps(math.floor(helper.half)), time.strptime('2030', '%Y').tm_year)
                    for line in 'import os', 'import re', 'from os import path', '__import__("sys")', 'import xml.sax', 'import sly':
                        try: exec(line)
                        except ImportError as error: print(error.name)
                    import subprocess
                    """))
            .file("helper.py", "import math; half = math.pi / 2")
            .file("sly.py", "import socket")
            .file("os.py", "")
            .with("modules", List.of("math", "json", "time", "xml.dom"));
    Result result = client.run(request).exited(1);
    assertThat(result.stdout()).isEqualTo("1 2030\nos\nre\nos\nsys\nxml.sax\nsocket\n");
    assertThat(result.stderr())
        .endsWith(
            "ImportError: the module 'subprocess' is not allowed. These are: json, math, time,"
                + " xml.dom\n");
  }

  @Test
  void aSandboxsPolicyNarrowsTheModulesAndTakesBuiltInsAway() {
    put(
        "policies/plain",
        "{'watch': {'modules': ['collections', 'math'], 'restrict_builtins': true}}");
    Box box = Box.make(client, "'policy': 'plain', 'modules': ['collections', 'os']");
    assertThat(box.sh(Box.python("import collections; print(collections.namedtuple('P', 'x')(1))")))
        .isEqualTo("P(x=1)");
    assertThat(box.exec(Box.python("import os"), "").exited(1).stderr())
        .contains("'os' is not allowed. These are: collections\n");
    assertThat(box.exec(Box.python("eval('1')"), "").exited(1).stderr())
        .contains("the built-in 'eval' is not allowed");
    box.ask("DELETE", "");
  }

  @Test
  void theScreenRefusesCodeOrAsksAboutIt() {
    grant(
        ", 'watch': {'screen': {'refuse': ['^import ctypes$', 'rm -rf /'], 'approve':"
            + " ['subprocess']}}");
    for (Api.Request request :
        List.of(
            Api.python("x = 1\r\nimport ctypes\r\n"),
            Api.request().with("code_base64", "import ctypes".getBytes(UTF_16)),
            Api.python("import a").file("a.py", "import ctypes"),
            Api.request().with("command", List.of("rm", "-rf", "/none")))) {
      assertThat(
              Api.problem(Api.send(client.posting(request)), 403, "forbidden")
                  .get("detail")
                  .asText())
          .contains("matches the pattern");
    }
    assertThat(client.output(Api.python("print(1)"))).isEqualTo("1\n");

    Api approver = api.newKey(tenant, "approve");
    String run = client.submit(Api.python("print('subprocess')"));
    JsonNode asked = approver.nextApproval();
    assertThat(asked.at("/arguments/screen").asText()).contains("\"subprocess\"");
    approver.ask("POST /v1/approvals/" + asked.get("id").asText() + "/approve", "{}");
    assertThat(client.await(run).stdout()).isEqualTo("subprocess\n");
    Api.problem(
        client.call("POST /v1/sandboxes", "{'env': {'A': 'subprocess'}}"), 403, "forbidden");

    Box box = Box.make(client, "");
    Api.problem(Api.send(box.starting("rm -rf /none", "")), 403, "forbidden");
    box.ask("DELETE", "");
  }
}

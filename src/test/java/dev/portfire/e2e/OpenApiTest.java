package dev.portfire.e2e;

import static dev.portfire.e2e.Api.bash;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.networknt.schema.SchemaRegistry;
import com.networknt.schema.SpecificationVersion;
import dev.portfire.Fixture;
import dev.portfire.model.Ids;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Real requests and replies against the served document. */
@Tag("emulated")
class OpenApiTest extends SharedServer {
  private static final String RUN = "/paths/~1v1~1runs/post";

  private final JsonNode document =
      Api.parse(Api.send(api.anonymous("/q/openapi?format=json")).body());

  private List<String> faults(String place, String mediaType, JsonNode value) {
    ObjectNode schema =
        document
            .requiredAt(place + "/content/" + mediaType.replace("/", "~1") + "/schema")
            .deepCopy();
    schema.set("components", document.get("components"));
    return SchemaRegistry.withDefaultDialect(SpecificationVersion.DRAFT_2020_12)
        .getSchema(schema)
        .validate(value)
        .stream()
        .map(Object::toString)
        .toList();
  }

  @Test
  void requestsAndResults() {
    Api.Request request =
        bash("mkfifo f; printf '\\xff' | tee a; kill $$")
            .file("b", "")
            .collect("*")
            .limit("output_bytes", 9)
            .with("stdin_base64", "AA==");
    request.json().withObject("/limits").putNull("cpu_ms");
    assertThat(faults(RUN + "/requestBody", "application/json", request.json())).isEmpty();
    for (Result result :
        List.of(
            api.run(request).ended("signalled"),
            api.run(bash("yes | head -n 9").limit("output_bytes", 1)).exited(0))) {
      assertThat(faults(RUN + "/responses/200", "application/json", result.json())).isEmpty();
      assertThat(
              document.at("/components/schemas/RunResult/properties").properties().stream()
                  .map(Map.Entry::getKey))
          .containsAll(result.json().properties().stream().map(Map.Entry::getKey).toList());
    }
  }

  @Test
  void eventsProblemsAndThePool() throws IOException {
    try (Api.Events run = api.stream(bash("echo a"))) {
      assertThat(faults(RUN + "/responses/200", "application/x-ndjson", run.next())).isEmpty();
      assertThat(faults(RUN + "/responses/200", "application/x-ndjson", run.last())).isEmpty();
    }
    assertThat(
            faults(
                RUN + "/responses/default",
                "application/problem+json",
                Api.problem(Api.send(api.posting("{}")), 400, "invalid_request")))
        .isEmpty();
    assertThat(faults("/paths/~1v1~1pool/get/responses/200", "application/json", api.pool()))
        .isEmpty();
  }

  @Test
  void everyOtherReply() {
    String tenant = api.newTenant("'quota': {'ceilings': {'cpu_ms': 99999}}");
    Api owner = api.newKey(tenant, "run");
    List<String> questions =
        Stream.generate(() -> owner.submit(bash("").with("approval", true)))
            .limit(2)
            .map(
                run ->
                    Host.eventually()
                        .until(
                            () ->
                                api.get("/v1/approvals?run_id=" + run)
                                    .at("/approvals/0/id")
                                    .asText(),
                            id -> !id.isEmpty()))
            .toList();
    Map<String, String> ids =
        Map.of(
            "tenants", tenant,
            "grants", tenant,
            "approvals", questions.getFirst(),
            "keys", api.ask("POST /v1/keys", "{'expires_at': '2999-01-01'}").get("id").asText(),
            "runs", api.await(api.submit(bash("echo"))).text("id"));
    Map<String, String> bodies =
        Map.of(
            "CreateTenant",
            "{'name': '" + Ids.next() + "'}",
            "PutPolicy",
            "{'network': {'allow': ['api.test'], 'limits': {}}}",
            "PutSecret",
            "{'value': 'value', 'plain': true}",
            "PutTool",
            "{'url': 'http://api.test', 'input_schema': {}, 'output_schema': {}, 'before': {}}",
            "PutWebhook",
            "{'url': 'http://api.test'}",
            "CheckPolicy",
            "{'policy': 'name', 'url': 'http://api.test'}",
            "WatchApprovals",
            "{'wait_ms': 0}");
    List<String> checked = new ArrayList<>();
    for (String method : List.of("put", "get", "post", "delete")) {
      document
          .get("paths")
          .forEachEntry(
              (path, item) -> {
                String operation = item.at("/" + method + "/operationId").asText();
                if (!List.of("", "Run", "WriteStdin").contains(operation) && isOther(path)) {
                  String id =
                      operation.equals("Reject")
                          ? questions.getLast()
                          : ids.getOrDefault(path.split("/", -1)[2], "name");
                  HttpResponse<String> reply =
                      api.call(
                          method.toUpperCase(Locale.ROOT) + " " + path.replaceFirst("\\{\\w+}", id),
                          bodies.getOrDefault(operation, ""));
                  // A single host has no fleet to be drained into.
                  Object status = operation.equals("DrainHost") ? "default" : reply.statusCode();
                  assertThat(
                          faults(
                              "/paths/"
                                  + path.replace("/", "~1")
                                  + "/"
                                  + method
                                  + "/responses/"
                                  + status,
                              reply.headers().firstValue("Content-Type").orElseThrow(),
                              Api.parse(reply.body())))
                      .as(operation)
                      .isEmpty();
                  checked.add(operation);
                }
              });
    }
    assertThat(checked).hasSize(operations(OpenApiTest::isOther).size() - 2);
  }

  private static boolean isOfSandboxes(String path) {
    return path.matches("/v1/(sandboxes|snapshots|volumes).*");
  }

  private static boolean isOfTemplates(String path) {
    return path.matches("/v1/(templates|uploads|languages).*");
  }

  private static boolean isOther(String path) {
    return !isOfSandboxes(path) && !isOfTemplates(path);
  }

  /** Where each stands in the document. */
  private Set<String> operations(Predicate<String> paths) {
    return document
        .get("paths")
        .propertyStream()
        .filter(path -> paths.test(path.getKey()))
        .flatMap(
            path ->
                path.getValue()
                    .propertyStream()
                    .map(method -> placeOf(method.getKey(), path.getKey())))
        .collect(Collectors.toSet());
  }

  private static String placeOf(String method, String path) {
    return "/paths/" + path.replace("/", "~1") + "/" + method;
  }

  @Test
  void everyReplyAboutSandboxes() {
    String calls =
        """
        post   /v1/volumes                                  | {'name': 'name', 'size_mib': 64}
        post   /v1/sandboxes                                | {'limits': {'memory_mib': 256}, 'volumes': [{'name': 'name', 'path': '/a', 'read_only': true}]}
        post   /v1/sandboxes/{id}                           | {'metadata': {'a': 'b'}, 'network': {}}
        post   /v1/sandboxes/{id}/processes                 | {'command': ['cat'], 'pty': {}, 'background': true}
        post   /v1/sandboxes/{id}/processes/{pid}/stdin     | text
        post   /v1/sandboxes/{id}/processes/{pid}/resize    |
        post   /v1/sandboxes/{id}/processes/{pid}/signal    |
        get    /v1/sandboxes/{id}/processes/{pid}/output    |
        get    /v1/sandboxes/{id}/processes                 |
        post   /v1/sandboxes/{id}/processes                 | {'shell': 'mkdir w; (sleep 5; rmdir w) >&- 2>&- &'}
        get    /v1/sandboxes/{id}/files/watch?path=w        |
        post   /v1/sandboxes/{id}/files/mkdir               | {'path': 'd'}
        put    /v1/sandboxes/{id}/archive?path=d            | TAR
        get    /v1/sandboxes/{id}/archive?path=d            |
        put    /v1/sandboxes/{id}/files?path=a              | text
        get    /v1/sandboxes/{id}/files?path=a              |
        get    /v1/sandboxes/{id}/files/stat?path=a         |
        get    /v1/sandboxes/{id}/files/list                |
        post   /v1/sandboxes/{id}/files/move                | {'from': 'a', 'to': 'b'}
        delete /v1/sandboxes/{id}/files?path=b              |
        post   /v1/sandboxes/{id}/cells                     | {'language': 'bash', 'code': 'false'}
        post   /v1/sandboxes/{id}/contexts                  |
        get    /v1/sandboxes/{id}/contexts                  |
        post   /v1/sandboxes/{id}/contexts/{context}/interrupt |
        post   /v1/sandboxes/{id}/contexts/{context}/restart |
        delete /v1/sandboxes/{id}/contexts/{context}        |
        get    /v1/sandboxes/{id}/usage                     |
        get    /v1/sandboxes/{id}/ports/{port}              |
        post   /v1/sandboxes/{id}/snapshots                 | {'name': 'name'}
        post   /v1/sandboxes/{id}/pause                     |
        post   /v1/sandboxes/{id}/resume                    |
        post   /v1/sandboxes/{id}/reset                     |
        get    /v1/sandboxes                                |
        get    /v1/volumes                                  |
        get    /v1/volumes/{name}                           |
        get    /v1/snapshots                                |
        get    /v1/snapshots/{name}                         |
        delete /v1/snapshots/{name}                         |
        post   /v1/sandboxes/{id}/fork                      |
        get    /v1/sandboxes/{id}                           |
        delete /v1/sandboxes/{id}                           |
        delete /v1/volumes/{name}                           |
        """;
    assertThat(follow(api.newClient(""), calls)).isEqualTo(operations(OpenApiTest::isOfSandboxes));
  }

  @Test
  void everyReplyAboutTemplates() {
    String calls =
        """
        put    /v1/uploads                 | TAR
        post   /v1/templates               | {'name': 'name', 'dockerfile': 'FROM scratch'}
        post   /v1/templates/{name}/tags   | {'tag': 'old'}
        get    /v1/templates               |
        get    /v1/templates/{name}        |
        get    /v1/templates/{name}/export |
        get    /v1/languages               |
        delete /v1/templates/{name}        |
        """;
    assertThat(follow(api.newKey(api.newTenant(""), "templates", "read"), calls))
        .isEqualTo(operations(OpenApiTest::isOfTemplates));
  }

  /** Checks the reply to each call of the table, and gives their places. */
  private Set<String> follow(Api owner, String calls) {
    String id = "";
    String pid = "";
    Set<String> checked = new HashSet<>();
    for (String line : calls.lines().toList()) {
      String[] cells = line.split(" +\\| *| +(?=/v1)", -1);
      if (line.startsWith("delete /v1/volumes")) {
        api.halt(owner.get("/v1/tenants").at("/tenants/0/name").asText());
      }
      HttpResponse<String> reply =
          owner.call(
              cells[0].toUpperCase(Locale.ROOT)
                  + " "
                  + cells[1]
                      .replace("{id}", id)
                      .replace("{pid}", pid)
                      .replace("{port}", "80")
                      .replace("{context}", "bash")
                      .replace("{name}", "name"),
              cells[2].replace("TAR", "\0".repeat(1024)));
      String place = placeOf(cells[0], cells[1].replaceFirst("\\?.*", ""));
      String response = place + "/responses/" + reply.statusCode();
      assertThat(document.at(response).isObject()).as("%s: %s", line, reply.body()).isTrue();
      String type = reply.headers().firstValue("Content-Type").orElse("").replaceFirst(";.*", "");
      for (JsonNode value :
          type.endsWith("json")
              ? reply.body().lines().map(Api::parse).toList()
              : List.<JsonNode>of()) {
        assertThat(faults(response, type, value)).as(line).isEmpty();
        id = value.has("state") ? value.get("id").asText() : id;
        pid = value.path("pid").asText(pid);
      }
      checked.add(place);
    }
    return checked;
  }

  @Test
  void theDocumentRejectsWhatIsWrong() {
    assertThat(faults(RUN + "/requestBody", "application/json", bash("").with("extra", 1).json()))
        .hasSize(1);
    ObjectNode result = (ObjectNode) api.run(bash("")).json();
    assertThat(
            faults(
                RUN + "/responses/200",
                "application/json",
                result.put("exit_code", "0").without("status")))
        .hasSize(2);
  }

  @Test
  void grpcHasTheSameOperations() {
    List<String> methods =
        Fixture.services()
            .flatMap(service -> service.getMethods().stream())
            .map(method -> method.getName())
            .filter(
                name ->
                    !Set.of("Stream", "Interact", "StreamExec", "StreamCell", "StreamBuild")
                        .contains(name))
            .toList();
    assertThat(document.get("paths").findValuesAsText("operationId"))
        .containsExactlyInAnyOrderElementsOf(methods);
  }
}

package dev.portfire.gate;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.NullNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One call of a tool, from its arguments to a result that the program may have. */
record ToolCall(Services gate, Subject run, Reach reach, Parts parts, Tool tool, Sockets sockets) {
  /** A call that did not succeed. The code is for the program. */
  static final class Failure extends IOException {
    final String code;
    final Denied denied;

    Failure(String code, Denial.Kind kind, String reason) {
      super(reason);
      this.code = code;
      this.denied = new Denied(kind, reason);
    }

    Failure(String code, String reason) {
      this(code, Denial.Kind.TOOL, reason);
    }
  }

  JsonNode carryOut(JsonNode arguments) throws IOException {
    if (!gate.tools().allowsCall(run.tenant(), tool)) {
      throw new Failure(
          "rate_limited", Denial.Kind.LIMIT, "it may be called " + tool.rate() + " times a minute");
    }
    Optional<String> complaint =
        new Contract(requireNonNull(tool.inputSchema())).complaint(arguments, parts.turns());
    if (complaint.isPresent()) {
      throw new Failure(
          "invalid_arguments", "the arguments do not fit its schema: " + complaint.get());
    }
    ObjectNode call =
        JsonNodeFactory.instance
            .objectNode()
            .put("tool", tool.name())
            .put("tenant", run.tenant())
            .put("run_id", run.runId())
            .set("arguments", arguments);
    Url url = tool.url() == null ? null : Url.parse(tool.url());
    check(tool.before(), call, arguments, true);
    if (Objects.equals(tool.approval(), true)
        || (url != null && reach.egress().needsApproval(url.attempt("POST")))) {
      try (var pause = parts.waiting().pause()) {
        pause.ask(Approval.ApprovalKind.TOOL, requireNonNull(tool.name()), arguments);
      } catch (Denied denied) {
        throw new Failure("not_approved", denied.kind(), denied.reason());
      }
    }
    JsonNode result = url == null ? readFile(arguments) : post(url, arguments);
    if (new Contract(requireNonNull(tool.outputSchema()))
        .complaint(result, parts.turns())
        .isPresent()) {
      // The complaint itself would quote from it.
      throw new Failure("invalid_output", "its result does not fit its schema");
    }
    check(tool.after(), call.set("result", result), result, false);
    return result;
  }

  private JsonNode readFile(JsonNode arguments) throws Failure {
    GateOptions.ReadableFiles files = gate.options().files();
    try {
      return new HostFiles(reach.directories(), files.types(), files.maxBytes())
          .read(arguments.path("path").asText());
    } catch (Denied denied) {
      throw new Failure("blocked", denied.reason());
    }
  }

  private JsonNode post(Url url, JsonNode arguments) throws Failure {
    Map<String, String> headers =
        new HashMap<>(
            Map.of(
                "Portfire-Tool",
                requireNonNull(tool.name()),
                "Portfire-Tenant",
                run.tenant(),
                "Portfire-Run-Id",
                run.runId()));
    Mask mask = Mask.NONE;
    try {
      Optional<Secret> secret = gate.tools().secretOf(run.tenant(), tool, url);
      if (secret.isPresent()) {
        String value = gate.sources().valueOf(secret.get());
        String header = secret.get().headerName();
        headers.put(
            header,
            header.equalsIgnoreCase("Authorization") && !value.contains(" ")
                ? "Bearer " + value
                : value);
        mask = Keyring.maskOf(Stream.of(value, value.substring(value.indexOf(' ') + 1)));
      }
      byte[] reply =
          reach.courier(parts.turns(), true).send(url, headers, arguments, tool.timeout(), sockets);
      return GateJson.masked(
          reply.length == 0 ? NullNode.getInstance() : GateJson.parse(reply), mask);
    } catch (Denied denied) {
      throw new Failure(
          denied.kind() == Denial.Kind.CONTENT ? "blocked" : "tool_failed",
          denied.kind(),
          "its back end: " + denied.reason());
    } catch (Refusal refusal) {
      throw new Failure("tool_failed", refusal.getMessage());
    } catch (Malformed e) {
      throw new Failure("invalid_output", "its result cannot be read: " + e.getMessage());
    }
  }

  /** A check that can't be made has failed. */
  private void check(Tool.@Nullable ToolCheck check, JsonNode call, JsonNode value, boolean before)
      throws Failure {
    if (check == null) {
      return;
    }
    try {
      Patterns.forbid(
          Patterns.compileAll("block", check.block()),
          () -> GateJson.texts(value),
          parts.turns(),
          Denial.Kind.TOOL,
          "an argument");
    } catch (Denied denied) {
      // A pattern may spell out the very thing that the program must not learn.
      throw new Failure(
          "blocked",
          before ? denied.reason() : "its result did not pass the patterns of the check after it");
    }
    if (check.url() != null) {
      String which = "the check " + (before ? "before" : "after") + " it ";
      JsonNode verdict;
      try {
        verdict =
            GateJson.parse(
                reach
                    .courier(parts.turns(), false)
                    .send(Url.parse(check.url()), Map.of(), call, tool.timeout(), sockets));
      } catch (Denied | Malformed e) {
        throw new Failure("blocked", which + "failed: " + e.getMessage());
      }
      if (!verdict.path("allow").booleanValue()) {
        throw new Failure(
            "blocked",
            which
                + "said no"
                + (verdict.path("reason").isTextual()
                    ? ": " + Text.printable(verdict.path("reason").textValue(), 200)
                    : ""));
      }
    }
  }
}

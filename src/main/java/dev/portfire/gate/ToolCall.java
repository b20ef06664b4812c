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
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One call of a tool, from its arguments to a result that the program may have. */
record ToolCall(
    Services gate, Subject run, Reach reach, Waiting waiting, Tool tool, Sockets sockets) {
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
        new Contract(requireNonNull(tool.inputSchema())).complaint(arguments);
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
    if (url != null) {
      forbid(reach.layer().content(), arguments, "an argument");
    }
    check(tool.before(), call, arguments, true);
    if (Objects.equals(tool.approval(), true)
        || (url != null && reach.courier().egress().needsApproval(url.attempt("POST")))) {
      try (var pause = waiting.pause()) {
        pause.ask(Approval.ApprovalKind.TOOL, requireNonNull(tool.name()), arguments);
      } catch (Denied denied) {
        throw new Failure("not_approved", denied.kind(), denied.reason());
      }
    }
    JsonNode result = url == null ? readFile(arguments) : post(url, arguments);
    if (new Contract(requireNonNull(tool.outputSchema())).complaint(result).isPresent()) {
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
          reach.courier().send(url, headers, GateJson.bytes(arguments), tool.timeout(), sockets);
      return GateJson.masked(
          reply.length == 0 ? NullNode.getInstance() : GateJson.parse(reply), mask);
    } catch (Denied denied) {
      throw new Failure("tool_failed", denied.kind(), "its back end: " + denied.reason());
    } catch (Refusal refusal) {
      throw new Failure("tool_failed", refusal.getMessage());
    } catch (Malformed e) {
      throw new Failure("invalid_output", "its result cannot be read: " + e.getMessage());
    }
  }

  private static void forbid(List<com.google.re2j.Pattern> patterns, JsonNode value, String what)
      throws Failure {
    try {
      if (!patterns.isEmpty()) {
        Patterns.forbid(patterns, GateJson.texts(value), Denial.Kind.TOOL, what);
      }
    } catch (Denied denied) {
      throw new Failure("blocked", denied.reason());
    }
  }

  /** A check that can't be made has failed. */
  private void check(Tool.@Nullable ToolCheck check, JsonNode call, JsonNode value, boolean before)
      throws Failure {
    if (check == null) {
      return;
    }
    try {
      forbid(Patterns.compileAll("block", check.block()), value, "an argument");
    } catch (Failure blocked) {
      // A pattern may spell out the very thing that the program must not learn.
      throw before
          ? blocked
          : new Failure("blocked", "its result matches a pattern of the check after it");
    }
    if (check.url() != null) {
      String which = "the check " + (before ? "before" : "after") + " it ";
      JsonNode verdict;
      try {
        verdict =
            GateJson.parse(
                reach
                    .courier()
                    .send(
                        Url.parse(check.url()),
                        Map.of(),
                        GateJson.bytes(call),
                        tool.timeout(),
                        sockets));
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

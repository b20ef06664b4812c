package dev.portfire.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BinaryNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.protobuf.Message;
import dev.portfire.api.v1.RunEvent;
import dev.portfire.api.v1.RunInput;
import dev.portfire.api.v1.RunsGrpc;
import dev.portfire.api.v1.WriteStdinReply;
import dev.portfire.api.v1.WriteStdinRequest;
import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Limit;
import dev.portfire.model.Refusal;
import dev.portfire.model.Waits;
import dev.portfire.run.Json;
import dev.portfire.run.Run;
import dev.portfire.run.RunRequest;
import dev.portfire.run.Runs;
import dev.portfire.tenant.ByteBudget;
import io.grpc.BindableService;
import io.grpc.ServerServiceDefinition;
import io.quarkus.grpc.GrpcService;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;

/** The service portfire.v1.Runs. */
@GrpcService
public final class GrpcRuns implements BindableService {
  private static final Message REQUEST = dev.portfire.api.v1.RunRequest.getDefaultInstance();

  private final Core core;
  private final Runs runs;

  GrpcRuns(Core core) {
    this.core = core;
    this.runs = core.runs();
  }

  @Override
  public ServerServiceDefinition bindService() {
    return GrpcBinder.bind(
        RunsGrpc.getServiceDescriptor(),
        core,
        Map.of(
            "Run",
            this::unary,
            "Stream",
            call -> stream(call, start(call, call.first(REQUEST))),
            "Interact",
            this::interact,
            "WriteStdin",
            this::writeStdin));
  }

  private Submission submit(GrpcCall call, JsonNode request) {
    Submission submission =
        Submission.of(
            runs,
            call.caller(),
            Json.read(request, RunRequest.class),
            new Runs.Envelope(call.header("idempotency-key"), call.header("traceparent")),
            call.memory());
    call.replyHeader(RestApi.RUN_ID, submission.run().id());
    return submission;
  }

  private Run start(GrpcCall call, JsonNode request) throws InterruptedException {
    if (request.path("async").asBoolean()) {
      throw Refusal.invalid("async", "is for the method Run, which does not stream");
    }
    return submit(call, request).started(call::onHangUp);
  }

  private void unary(GrpcCall call) throws IOException, InterruptedException {
    Submission submission = submit(call, call.first(REQUEST));
    if (submission.async()) {
      call.send(Json.tree(submission.run().standing()), dev.portfire.api.v1.RunResult.newBuilder());
      return;
    }
    Run run = submission.started(call::onHangUp);
    try (var _ = run.chargeTo(call.memory())) {
      call.send(Json.tree(run.await()), dev.portfire.api.v1.RunResult.newBuilder());
    }
  }

  private void stream(GrpcCall call, Run run) throws IOException, InterruptedException {
    call.sendHeaders();
    try (var _ = run.chargeTo(call.memory())) {
      run.followAll(output -> call.send(Json.tree(output), RunEvent.newBuilder()));
      call.send(Json.tree(Map.of("type", "result", "result", run.await())), RunEvent.newBuilder());
    }
  }

  private void interact(GrpcCall call) throws IOException, InterruptedException {
    if (!(call.first(RunInput.getDefaultInstance()).get("request") instanceof ObjectNode request)) {
      throw Refusal.invalid("request", "must be the first message");
    }
    if (call.header("idempotency-key") != null) {
      throw Refusal.invalid(
          "idempotency-key",
          "cannot be used with Interact, since a repeat would send its stdin again");
    }
    Run run = start(call, request.put("stdin_open", true));
    var _ = Waits.start(() -> feed(call, run));
    stream(call, run);
  }

  private Run feed(GrpcCall call, Run run) throws InterruptedException {

    Duration longestRun = Duration.ofMillis(Limit.TIMEOUT_MS.highestCeiling());
    try {
      for (Optional<byte[]> wire = call.next(longestRun);
          wire.isPresent();
          wire = call.next(longestRun)) {
        JsonNode input = Protobufs.read(wire.get(), RunInput.getDefaultInstance());
        if (input.has("request")) {
          throw Refusal.invalid("request", "may only be the first message");
        }
        runs.writeStdin(call.caller(), run.id(), bytes(input.path("stdin_base64")), false);
      }
      if (call.isHalfClosed()) {
        runs.writeStdin(call.caller(), run.id(), Bytes.EMPTY, true);
      }
    } catch (Refusal refusal) {
      // A program need not read all of its input.
      if (refusal.code() != ErrorCode.STDIN_CLOSED && refusal.code() != ErrorCode.NOT_FOUND) {
        call.fail(refusal);
        run.cancel();
      }
    }
    return run;
  }

  private void writeStdin(GrpcCall call) throws IOException, InterruptedException {
    try (ByteBudget.Share memory = runs.stdinBudget().open(call.caller().tenant())) {
      JsonNode request = call.first(WriteStdinRequest.getDefaultInstance(), memory);
      runs.writeStdin(
          call.caller(),
          request.path("id").asText(),
          bytes(request.path("data_base64")),
          request.path("close").asBoolean());
    }
    call.send(MissingNode.getInstance(), WriteStdinReply.newBuilder());
  }

  private static Bytes bytes(JsonNode node) {
    return node instanceof BinaryNode binary ? Bytes.wrap(binary.binaryValue()) : Bytes.EMPTY;
  }
}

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
import dev.portfire.run.Runs;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Keys;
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

  private final Runs runs;
  private final Keys keys;
  private final ByteBudget budget;

  GrpcRuns(Runs runs, Keys keys, ByteBudget budget) {
    this.runs = runs;
    this.keys = keys;
    this.budget = budget;
  }

  @Override
  public ServerServiceDefinition bindService() {
    return GrpcBinder.bind(
        RunsGrpc.getServiceDescriptor(),
        budget,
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

  private Caller caller(GrpcCall call) {
    return keys.authenticate(call.header("authorization"), call.header("x-api-key"));
  }

  private Run start(GrpcCall call, JsonNode request) throws InterruptedException {
    String idempotencyKey = call.header("idempotency-key");
    Run run = runs.submit(caller(call), Json.readRequest(request), idempotencyKey, call.memory());
    if (idempotencyKey == null) {
      call.onHangUp(run::cancel);
    }
    run.awaitStart();
    call.replyHeader(RestApi.RUN_ID, run.id());
    return run;
  }

  private void unary(GrpcCall call) throws IOException, InterruptedException {
    Run run = start(call, call.first(REQUEST));
    try (var _ = run.chargeTo(budget)) {
      call.send(Json.tree(run.await()), dev.portfire.api.v1.RunResult.newBuilder());
    }
  }

  private void stream(GrpcCall call, Run run) throws IOException, InterruptedException {
    call.sendHeaders();
    try (var _ = run.chargeTo(budget)) {
      run.follow(output -> call.send(Json.tree(output), RunEvent.newBuilder()));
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
    Caller caller = caller(call);
    Duration longestRun = Duration.ofMillis(Limit.TIMEOUT_MS.highestCeiling());
    try {
      for (Optional<byte[]> wire = call.next(longestRun);
          wire.isPresent();
          wire = call.next(longestRun)) {
        JsonNode input = Protobufs.read(wire.get(), RunInput.getDefaultInstance());
        if (input.has("request")) {
          throw Refusal.invalid("request", "may only be the first message");
        }
        runs.writeStdin(caller, run.id(), bytes(input.path("stdin_base64")), false);
      }
      if (call.isHalfClosed()) {
        runs.writeStdin(caller, run.id(), Bytes.EMPTY, true);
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
    try (ByteBudget.Share memory = runs.stdinBudget().open()) {
      JsonNode request = call.first(WriteStdinRequest.getDefaultInstance(), memory);
      runs.writeStdin(
          caller(call),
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

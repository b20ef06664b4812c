package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import dev.portfire.api.v1.ById;
import dev.portfire.api.v1.GuestGrpc;
import dev.portfire.api.v1.InputFile;
import dev.portfire.api.v1.PoolGrpc;
import dev.portfire.api.v1.ProcessEvent;
import dev.portfire.api.v1.ProcessRequest;
import dev.portfire.api.v1.ReadRequest;
import dev.portfire.api.v1.RequestedLimits;
import dev.portfire.api.v1.RequestedSandboxLimits;
import dev.portfire.api.v1.RunEvent;
import dev.portfire.api.v1.RunInput;
import dev.portfire.api.v1.RunRequest;
import dev.portfire.api.v1.RunResult;
import dev.portfire.api.v1.RunsGrpc;
import dev.portfire.api.v1.SandboxRequest;
import dev.portfire.api.v1.SandboxesGrpc;
import dev.portfire.api.v1.WriteRequest;
import dev.portfire.api.v1.WriteRequestPart;
import dev.portfire.model.Ids;
import grpc.health.v1.HealthGrpc;
import grpc.health.v1.HealthOuterClass;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.MetadataUtils;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;

@Tag("vm")
@Timeout(600)
@Tag("forwarded")
class GrpcTest extends SharedServer {
  private final ManagedChannel anonymous =
      NettyChannelBuilder.forAddress(
              new InetSocketAddress(
                  InetAddress.getLoopbackAddress(), URI.create(api.url()).getPort()))
          .usePlaintext()
          .maxInboundMessageSize(64 << 20)
          .build();
  private final Channel channel = withKey(api.key());
  private final RunsGrpc.RunsBlockingStub runs = RunsGrpc.newBlockingStub(channel);

  private Channel withKey(String key) {
    return withKey(key, new Metadata());
  }

  private Channel withKey(String key, Metadata headers) {
    headers.put(name("authorization"), "Bearer " + key);
    return ClientInterceptors.intercept(
        anonymous, MetadataUtils.newAttachHeadersInterceptor(headers));
  }

  private static Metadata.Key<String> name(String name) {
    return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
  }

  private static RunRequest.Builder python(String code) {
    return RunRequest.newBuilder()
        .setCode(code)
        .setLimits(RequestedLimits.newBuilder().setTimeoutMs(3_000_000));
  }

  private static String refusal(Executable call) {
    Throwable failure = Assertions.assertThrows(Exception.class, call);
    Status status = Status.fromThrowable(failure);
    return status.getCode()
        + " "
        + Status.trailersFromThrowable(failure).get(name("portfire-code"))
        + " "
        + status.getDescription();
  }

  @AfterEach
  void hangUp() {
    anonymous.shutdownNow();
  }

  @Test
  void unary() {
    RunResult result =
        runs.run(
            python(
                    "import os, sys; print(os.environ['A'], input(), sys.argv[1]); os.write(2,"
                        + " b'\\xff'); sys.exit(0)")
                .putEnv("A", "é")
                .setStdin("b")
                .addArgs("c")
                .putMetadata("k", "v")
                .addCollect("f")
                .addFiles(
                    InputFile.newBuilder()
                        .setPath("f")
                        .setContentBase64(ByteString.fromHex("00ff")))
                .build());
    assertThat(result.getStdout()).isEqualTo("é b c\n");
    assertThat(result.getStderrBase64()).isEqualTo(ByteString.fromHex("ff"));
    assertThat(List.of(result.hasExitCode(), result.hasSignal())).containsExactly(true, false);
    assertThat(result.getFiles(0).getContentBase64()).isEqualTo(ByteString.fromHex("00ff"));
    assertThat(result.getMetadataMap()).isEqualTo(Map.of("k", "v"));
    assertThat(
            PoolGrpc.newBlockingStub(channel)
                .getPool(dev.portfire.api.v1.Nothing.getDefaultInstance())
                .getIsolation())
        .isEqualTo(Host.ISOLATION);
  }

  @Test
  void async() {
    String id = runs.run(python("print(1)").setAsync(true).build()).getId();
    api.await(id);
    assertThat(
            runs.getRun(dev.portfire.api.v1.GetRunRequest.newBuilder().setId(id).build())
                .getStdout())
        .isEqualTo("1\n");
    assertThat(refusal(() -> runs.stream(python("").setAsync(true).build()).next()))
        .startsWith("INVALID_ARGUMENT invalid_request async");
  }

  @Test
  void streamedOutput() {
    List<RunEvent> events = new ArrayList<>();
    runs.stream(python("print('x' * 1_000_000)").build()).forEachRemaining(events::add);
    assertThat(events.removeLast().getResult().getStatus()).isEqualTo("exited");
    assertThat(events.stream().mapToInt(event -> event.getDataBase64().size()).sum())
        .isEqualTo(1_000_001);
  }

  @Test
  void bothDirections() throws Exception {
    var call = RunsGrpc.newBlockingV2Stub(channel).interact();
    call.write(
        RunInput.newBuilder()
            .setRequest(
                python("import os\nwhile data := os.read(0, 99): os.write(1, data.upper())"))
            .build());
    for (String word : List.of("one", "two")) {
      call.write(RunInput.newBuilder().setStdinBase64(ByteString.copyFromUtf8(word)).build());
      assertThat(call.read().getDataBase64().toStringUtf8())
          .isEqualTo(word.toUpperCase(Locale.ROOT));
    }
    call.halfClose();
    assertThat(call.read().getResult().getStdout()).isEqualTo("ONETWO");
    assertThat(call.read()).isNull();
  }

  @Test
  void aConversationCannotBeRepeated() throws Exception {
    var headers = new Metadata();
    headers.put(name("idempotency-key"), "a");
    var call = RunsGrpc.newBlockingV2Stub(withKey(api.key(), headers)).interact();
    call.write(RunInput.newBuilder().setRequest(python("")).build());
    assertThat(refusal(call::read)).startsWith("INVALID_ARGUMENT invalid_request idempotency-key");
  }

  @Test
  void aRunEndsThoughItsClientNeverClosesStdin() throws Exception {
    var call = RunsGrpc.newBlockingV2Stub(channel).interact();
    call.write(RunInput.newBuilder().setRequest(python("exit(4)")).build());
    assertThat(call.read().getResult().getExitCode()).isEqualTo(4);
    assertThat(call.read()).isNull();
  }

  @Test
  void cancellingTheCallCancelsTheRun() throws Exception {
    var call =
        RunsGrpc.newBlockingV2Stub(channel).stream(
            python("print(flush=True)\nwhile True: pass").build());
    assertThat(call.read().getType()).isEqualTo("stdout");
    call.cancel("enough", null);
    Host.eventually().until(() -> api.count("running") == 0);
  }

  @Test
  void soDoesLosingTheConnection() {
    assertThat(runs.stream(python("print(flush=True)\nwhile True: pass").build()).next().getType())
        .isEqualTo("stdout");
    anonymous.shutdownNow();
    Host.eventually().until(() -> api.count("running") == 0);
  }

  @Test
  @Tag("direct")
  void everyCallNeedsAKey() {
    var check = HealthOuterClass.HealthCheckRequest.getDefaultInstance();
    assertThat(HealthGrpc.newBlockingStub(channel).check(check).getStatus()).hasToString("SERVING");
    for (Channel stranger : List.of(anonymous, withKey("e2b_" + "0".repeat(40)))) {
      assertThat(refusal(() -> RunsGrpc.newBlockingStub(stranger).run(python("").build())))
          .startsWith("UNAUTHENTICATED unauthenticated");
      assertThat(
              refusal(
                  () ->
                      PoolGrpc.newBlockingStub(stranger)
                          .getPool(dev.portfire.api.v1.Nothing.getDefaultInstance())))
          .startsWith("UNAUTHENTICATED");
      assertThat(refusal(() -> HealthGrpc.newBlockingStub(stranger).check(check)))
          .startsWith("UNAUTHENTICATED");
    }
  }

  @Test
  void refusalsAreThoseOfRest() {
    assertThat(refusal(() -> runs.run(python("").addCollect("../é").build())))
        .startsWith("INVALID_ARGUMENT invalid_request collect[0]: \"../é\"");
    var unknown =
        UnknownFieldSet.newBuilder()
            .addField(99, UnknownFieldSet.Field.newBuilder().addVarint(1).build())
            .build();
    assertThat(refusal(() -> runs.run(python("").setUnknownFields(unknown).build())))
        .startsWith("INVALID_ARGUMENT unknown_field")
        .contains("99");
    assertThat(
            refusal(
                () ->
                    runs.run(
                        python("")
                            .addAllFiles(
                                Collections.nCopies(300_000, InputFile.getDefaultInstance()))
                            .build())))
        .startsWith("RESOURCE_EXHAUSTED request_too_large files");
  }

  @Test
  void aSandboxWithStreamsInBothDirections() throws Exception {
    var sandboxes = SandboxesGrpc.newBlockingStub(channel);
    var guest = GuestGrpc.newBlockingStub(channel);
    String id =
        sandboxes
            .createSandbox(
                SandboxRequest.newBuilder()
                    .setLimits(RequestedSandboxLimits.newBuilder().setMemoryMib(256))
                    .build())
            .getId();
    var file = ReadRequest.newBuilder().setId(id).setPath("file").build();
    try {
      ByteString piece = ByteString.copyFrom(Ids.randomBytes(1 << 20));
      var upload = GuestGrpc.newBlockingV2Stub(channel).writeFile();
      upload.write(
          WriteRequestPart.newBuilder()
              .setRequest(WriteRequest.newBuilder().setId(id).setPath("file"))
              .setDataBase64(piece)
              .build());
      upload.write(WriteRequestPart.newBuilder().setDataBase64(piece).build());
      upload.halfClose();
      assertThat(upload.read().getSize()).isEqualTo(2 << 20);
      List<ByteString> chunks = new ArrayList<>();
      guest.readFile(file).forEachRemaining(chunk -> chunks.add(chunk.getDataBase64()));
      assertThat(ByteString.copyFrom(chunks)).isEqualTo(piece.concat(piece));

      List<ProcessEvent> events = new ArrayList<>();
      guest
          .streamExec(
              ProcessRequest.newBuilder()
                  .setId(id)
                  .setShell("wc -c <file; exit 3")
                  .setTimeoutMs(600_000)
                  .build())
          .forEachRemaining(events::add);
      assertThat(events)
          .extracting(ProcessEvent::getType)
          .containsExactly("started", "stdout", "result");
      assertThat(events.get(1).getDataBase64().toStringUtf8()).isEqualTo("2097152\n");
      assertThat(events.getLast().getResult().getExitCode()).isEqualTo(3);
    } finally {
      sandboxes.killSandbox(ById.newBuilder().setId(id).build());
    }
    assertThat(refusal(() -> guest.readFile(file).next()))
        .startsWith("FAILED_PRECONDITION sandbox_dead");
  }
}

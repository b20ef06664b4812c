package dev.portfire.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.BinaryNode;
import com.google.protobuf.Message;
import dev.portfire.model.Bytes;
import dev.portfire.model.Refusal;
import dev.portfire.model.Waits;
import dev.portfire.run.Json;
import java.io.BufferedOutputStream;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A gRPC call's streams. An upload's first message has the request, and any may have data. */
final class GrpcWires implements Wires {
  private static final int CHUNK = 256 << 10;

  private final GrpcCall call;
  private final Message input;
  private final Message output;
  private final OutputStream download =
      new BufferedOutputStream(
          new OutputStream() {
            @Override
            public void write(int value) throws IOException {
              write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] data, int from, int length) throws IOException {
              send(new Routes.Chunk(Bytes.wrap(Arrays.copyOfRange(data, from, from + length))));
            }
          },
          CHUNK);

  private InputStream part = InputStream.nullInputStream();

  GrpcWires(GrpcCall call, Message input, Message output) {
    this.call = call;
    this.input = input;
    this.output = output;
  }

  void serve(Route<?, ?> route, Core core) throws IOException, InterruptedException {
    JsonNode request = call.first(input);
    if (route.kind() == Route.Kind.UPLOAD) {
      part = dataOf(request);
      request = request.path("request");
      if (!request.isObject()) {
        throw Refusal.invalid("request", "must be in the first message");
      }
    }
    Record answer = route.answer(new Route.Call(core, call.caller(), call.memory(), this), request);
    download.flush();
    if (answer != null) {
      send(answer);
    }
  }

  private static InputStream dataOf(JsonNode message) {
    return new ByteArrayInputStream(
        message.path("data_base64") instanceof BinaryNode data ? data.binaryValue() : new byte[0]);
  }

  @Override
  public CompletableFuture<?> hungUp() {
    return call.hungUp();
  }

  @Override
  public InputStream body() {
    return new InputStream() {
      @Override
      public int read() throws IOException {
        return hasMore() ? part.read() : -1;
      }

      @Override
      public int read(byte[] into, int from, int most) throws IOException {
        return hasMore() ? part.read(into, from, most) : -1;
      }
    };
  }

  private boolean hasMore() throws IOException {
    try {
      while (part.available() == 0) {
        Optional<byte[]> wire = call.next(Inflow.PATIENCE);
        if (call.hungUp().isDone()) {
          throw new IOException("the upload was cut off");
        }
        if (wire.isEmpty()) {
          if (call.isHalfClosed()) {
            return false;
          }
          throw Inflow.stalled();
        }
        call.memory().close();
        call.memory().grow(wire.get().length);
        JsonNode message = Protobufs.read(wire.get(), input);
        if (message.has("request")) {
          throw Refusal.invalid("request", "may only be in the first message");
        }
        part = dataOf(message);
      }
      return true;
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    }
  }

  @Override
  public OutputStream bytes() {
    return download;
  }

  @Override
  public void send(Record event) throws IOException {
    call.send(Json.tree(event), output.newBuilderForType());
  }
}

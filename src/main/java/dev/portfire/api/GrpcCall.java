package dev.portfire.api;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.Message;
import dev.portfire.model.Deadline;
import dev.portfire.model.Refusal;
import dev.portfire.model.Waits;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One gRPC call as blocking code sees it. Messages are asked for one at a time. */
final class GrpcCall extends ServerCall.Listener<byte[]> {
  private static final Duration FIRST_MESSAGE_WAIT = Duration.ofMinutes(5);
  private static final Duration WRITE_WAIT = Duration.ofMinutes(10);

  private final ServerCall<byte[], Message> call;
  private final Metadata headers;
  private final Visit visit;
  private final ByteBudget.Share memory;
  private final Metadata replyHeaders = new Metadata();
  private final Deque<byte[]> inbox = new ArrayDeque<>();
  private final CompletableFuture<Boolean> hungUp = new CompletableFuture<>();

  /** In a fleet, the first message, for as long as the call could still be passed on. */
  private volatile byte @Nullable [] only;

  private boolean inputEnded;
  private boolean headersSent;
  private boolean closed;

  /** What a method does. */
  interface Work {
    void run(GrpcCall call) throws IOException, InterruptedException;
  }

  GrpcCall(ServerCall<byte[], Message> call, Metadata headers, Visit visit, ByteBudget budget) {
    this.visit = visit;
    this.call = call;
    this.headers = headers;
    this.memory = budget.open(visit.tenant());
  }

  void carryOut(Work work) {
    try (memory) {
      try {
        work.run(this);
      } catch (Refusal refusal) {
        Relay relay = visit.relay();
        byte[] whole = only;
        if (refusal.place() == null || relay == null || whole == null || headersSent) {
          throw refusal;
        }
        relay.grpc().forward(this, visit, whole, refusal);
      }
      sendHeaders();
      visit.wasAnswered();
      close(Status.OK, new Metadata());
    } catch (IOException clientGone) {
      close(Status.CANCELLED, new Metadata());
    } catch (InterruptedException | RuntimeException e) {
      if (!hungUp.isDone()) {
        fail(Refusal.from(e));
      }
    }
  }

  void fail(Refusal refusal) {
    visit.wasRefused(refusal);
    failAs(
        GrpcErrors.codeOf(refusal.code()).toStatus().withDescription(refusal.getMessage()),
        refusal.code().word());
  }

  void failAs(Status status, String code) {
    var trailers = new Metadata();
    trailers.put(GrpcErrors.CODE, code);
    close(status, trailers);
  }

  MethodDescriptor<byte[], Message> method() {
    return call.getMethodDescriptor();
  }

  private synchronized void close(Status status, Metadata trailers) {
    if (!closed && !hungUp.isDone()) {
      call.close(status, trailers);
    }
    closed = true;
    notifyAll();
  }

  @Nullable String header(String name) {
    return headers.get(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER));
  }

  Caller caller() {
    return visit.authenticate();
  }

  ByteBudget.Share memory() {
    return memory;
  }

  void onHangUp(Runnable action) {
    var _ = hungUp.thenRun(action);
  }

  CompletableFuture<?> hungUp() {
    return hungUp;
  }

  /** The message that every method begins with, charged to the queue. */
  JsonNode first(Message prototype) throws InterruptedException {
    return first(prototype, memory);
  }

  JsonNode first(Message prototype, ByteBudget.Share share) throws InterruptedException {
    byte[] wire =
        next(FIRST_MESSAGE_WAIT).orElseThrow(() -> Refusal.invalid("request", "never came"));
    share.grow(wire.length);
    only = visit.relay() == null ? null : wire;
    return Protobufs.read(wire, prototype);
  }

  /** Empty when the client has no more to send, or time is up. */
  Optional<byte[]> next(Duration limit) throws InterruptedException {
    only = null;
    call.request(1);
    synchronized (this) {
      for (var deadline = Deadline.in(limit);
          inbox.isEmpty() && !inputEnded && !closed && !deadline.hasPassed(); ) {
        wait(deadline.left().toMillis() + 1);
      }
      return Optional.ofNullable(inbox.poll());
    }
  }

  synchronized boolean isHalfClosed() {
    return inputEnded;
  }

  void replyHeader(String name, String value) {
    only = null;
    replyHeaders.put(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER), value);
  }

  synchronized void sendHeaders() {
    if (!headersSent && !closed) {
      call.sendHeaders(replyHeaders);
    }
    headersSent = true;
  }

  /** Waits for the client to take it. */
  void send(JsonNode tree, Message.Builder builder) throws IOException {
    send(Protobufs.write(tree, builder));
  }

  void send(Message message) throws IOException {
    sendHeaders();
    synchronized (this) {
      if (closed) {
        throw new IOException("the call is over");
      }
      call.sendMessage(message);
    }
    for (var deadline = Deadline.in(WRITE_WAIT);
        !call.isReady();
        Waits.sleep(Duration.ofMillis(5))) {
      if (deadline.hasPassed() || hungUp.isDone()) {
        throw new IOException("the client takes no more");
      }
    }
  }

  @Override
  public synchronized void onMessage(byte[] message) {
    inbox.add(message);
    notifyAll();
  }

  @Override
  public synchronized void onHalfClose() {
    inputEnded = true;
    notifyAll();
  }

  @Override
  public void onCancel() {
    hungUp.complete(true);
    close(Status.CANCELLED, new Metadata());
  }

  /** Leaves parsing to the call's own thread, which bounds it. */
  static final class Unparsed implements MethodDescriptor.Marshaller<byte[]> {
    @Override
    public InputStream stream(byte[] value) {
      return new ByteArrayInputStream(value);
    }

    @Override
    public byte[] parse(InputStream stream) {
      try {
        return stream.readAllBytes();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}

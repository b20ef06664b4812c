package dev.portfire.api;

import static java.util.Objects.requireNonNull;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.RemovalListener;
import com.google.protobuf.Message;
import dev.portfire.fleet.Peers;
import dev.portfire.model.Place;
import dev.portfire.model.Refusal;
import dev.portfire.model.Waits;
import io.grpc.CallOptions;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.StatusException;
import io.grpc.TlsChannelCredentials;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.BlockingClientCall;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import io.netty.channel.ChannelOption;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;

/** Passes a gRPC call on, message by message. Only its first has been read. */
final class GrpcRelay implements Closeable {
  private static final Duration LONGEST = Duration.ofDays(2);
  private static final List<String> PASSED =
      List.of(
          "authorization",
          "x-api-key",
          "idempotency-key",
          "traceparent",
          "cookie",
          "portfire-session");

  private final Relay relay;

  /** One that is removed lets its calls finish. */
  private final Cache<Place, ManagedChannel> channels =
      CacheBuilder.newBuilder()
          .expireAfterAccess(Duration.ofMinutes(10))
          .removalListener(
              (RemovalListener<Place, ManagedChannel>)
                  gone -> requireNonNull(gone.getValue()).shutdown())
          .build();

  GrpcRelay(Relay relay) {
    this.relay = relay;
  }

  private ManagedChannel connect(Place place) {
    return NettyChannelBuilder.forAddress(
            new InetSocketAddress(place.host(), place.port()),
            TlsChannelCredentials.newBuilder()
                .keyManager(relay.peers().identity().getKeyManagers())
                .trustManager(relay.peers().trust().getTrustManagers())
                .build())
        .overrideAuthority(Peers.NAME)
        .withOption(ChannelOption.CONNECT_TIMEOUT_MILLIS, (int) Peers.CONNECTING.toMillis())
        .maxInboundMessageSize(Integer.MAX_VALUE)
        .disableRetry()
        .build();
  }

  private static Metadata.Key<String> keyOf(String name) {
    return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
  }

  void forward(GrpcCall call, Visit visit, byte[] first, Refusal elsewhere)
      throws IOException, InterruptedException {
    Place place = requireNonNull(elsewhere.place());
    var headers = new Metadata();
    relay.trail(visit, elsewhere).forEach((name, value) -> headers.put(keyOf(name), value));
    PASSED.forEach(
        name ->
            Optional.ofNullable(call.header(name))
                .ifPresent(value -> headers.put(keyOf(name), value)));
    var replyHeaders = new AtomicReference<Metadata>();
    ManagedChannel channel = channels.asMap().computeIfAbsent(place, this::connect);
    BlockingClientCall<byte[], Message> onward =
        ClientCalls.blockingBidiStreamingCall(
            ClientInterceptors.intercept(
                channel,
                MetadataUtils.newAttachHeadersInterceptor(headers),
                MetadataUtils.newCaptureMetadataInterceptor(replyHeaders, new AtomicReference<>())),
            call.method().toBuilder().setType(MethodDescriptor.MethodType.BIDI_STREAMING).build(),
            CallOptions.DEFAULT);
    var over = new CompletableFuture<Boolean>();
    var sent = new AtomicBoolean();
    call.onHangUp(() -> over.complete(true));
    var _ = Waits.start(() -> feed(call, first, onward, sent));
    var _ =
        Waits.start(
            () -> {
              try {
                relay.await(over, place);
              } finally {
                onward.cancel("the call is over, or a lease has run out", null);
              }
              return true;
            });
    visit.isPassedOn(true);
    try {
      for (Message message; (message = onward.read()) != null; ) {
        Optional.ofNullable(replyHeaders.getAndSet(null))
            .map(given -> given.get(keyOf(RestApi.RUN_ID)))
            .ifPresent(id -> call.replyHeader(RestApi.RUN_ID, id));
        call.send(message);
      }
    } catch (StatusException e) {
      String code = e.getTrailers() == null ? null : e.getTrailers().get(GrpcErrors.CODE);
      if (code != null) {
        call.failAs(e.getStatus(), code);
        return;
      }
      visit.isPassedOn(false);
      if (!call.hungUp().isDone()) {
        channels.asMap().remove(place, channel);
      }
      throw Relay.failure(sent.get(), e);
    } finally {
      over.complete(true);
    }
  }

  private static boolean feed(
      GrpcCall call, byte[] first, BlockingClientCall<byte[], Message> onward, AtomicBoolean sent)
      throws InterruptedException, StatusException {
    boolean single = call.method().getType().clientSendsOneMessage();
    for (Optional<byte[]> wire = Optional.of(first);
        wire.isPresent() && onward.write(wire.get());
        wire = single ? Optional.empty() : call.next(LONGEST)) {
      sent.set(true);
    }
    if (single || (call.isHalfClosed() && !call.hungUp().isDone())) {
      onward.halfClose();
    }
    return true;
  }

  @Override
  public void close() {
    channels.invalidateAll();
  }
}

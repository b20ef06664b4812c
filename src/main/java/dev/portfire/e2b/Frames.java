package dev.portfire.e2b;

import dev.portfire.api.Parley;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Watchdog;
import dev.portfire.sandbox.Client;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A stream in Connect's framing: a flag, a length, and JSON. */
final class Frames {
  private static final int HEAD_BYTES = 5;
  private static final byte LAST = 2;

  /** Sends a stream's messages. Its client hangs up when the call's time is over. */
  interface Work {
    void run(Client client, Frames frames) throws IOException;
  }

  private final Pulse pulse;

  Frames(Parley call) {
    pulse = new Pulse(call.reply(200, "application/connect+json"));
  }

  /** Empty at the end of the request. */
  static Optional<Asked> next(Call call) throws IOException {
    InputStream in = call.parley().body();
    ByteBuffer head = ByteBuffer.wrap(in.readNBytes(HEAD_BYTES));
    if (!head.hasRemaining()) {
      return Optional.empty();
    }
    int length = head.remaining() == HEAD_BYTES && head.get() == 0 ? head.getInt() : -1;
    if (length >= 0 && length <= Call.MAX_BODY) {
      call.client().memory().close(); // the one before is done with
      call.client().memory().grow(length);
      byte[] json = in.readNBytes(length);
      if (json.length == length) {
        return Optional.of(Asked.parse(json));
      }
    }
    throw Refusal.invalid(
        "request",
        "must be whole frames of plain JSON, of at most " + (Call.MAX_BODY >> 20) + " MiB");
  }

  static Asked first(Call call) throws IOException {
    return next(call).orElseThrow(() -> Refusal.invalid("request", "has no message"));
  }

  static Optional<Duration> timeoutOf(Call call) {
    return number(call, "Connect-Timeout-Ms").map(Duration::ofMillis);
  }

  private static Optional<Long> number(Call call, String header) {
    return Optional.ofNullable(
            Asked.ofQuery(Map.of(header, call.parley().header(header).orElse("0"))).number(header))
        .filter(value -> value > 0);
  }

  static Refusal timedOut() {
    return new Refusal(ErrorCode.REQUEST_TIMEOUT, "the call's timeout has passed");
  }

  static void serve(Call call, Object keepAlive, Work work) throws IOException {
    var frames = new Frames(call.parley());
    frames.pulse.beatWith(
        frame(0, keepAlive),
        Duration.ofSeconds(Math.min(number(call, "Keepalive-Ping-Interval").orElse(50L), 3600)));
    var late = new CompletableFuture<Boolean>();
    var client =
        new Client(
            call.caller(),
            call.client().memory(),
            CompletableFuture.anyOf(late, call.client().hungUp()));
    Duration year = Duration.ofDays(365);
    try (var _ = frames.pulse;
        var _ =
            new Watchdog(
                timeoutOf(call).filter(time -> time.compareTo(year) < 0).orElse(year),
                () -> late.complete(true))) {
      work.run(client, frames);
      frames.pulse.end(frame(LAST, Map.of()));
    } catch (Refusal refusal) {
      call.parley().wasRefused(refusal);
      frames.end(late.isDone() ? timedOut() : refusal);
    }
  }

  void send(Object message) throws IOException {
    pulse.send(frame(0, message));
  }

  void end(Refusal refusal) throws IOException {
    pulse.end(frame(LAST, Map.of("error", Errors.ofRpc(refusal))));
  }

  private static byte[] frame(int flag, Object message) throws IOException {
    byte[] json = Call.bytesOf(message);
    return ByteBuffer.allocate(HEAD_BYTES + json.length)
        .put((byte) flag)
        .putInt(json.length)
        .put(json)
        .array();
  }
}

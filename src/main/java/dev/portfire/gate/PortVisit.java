package dev.portfire.gate;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Place;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Watchdog;
import java.io.EOFException;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One client's request to a guest's port, and the response. */
final class PortVisit {
  private static final Duration FOR_THE_HEAD = Duration.ofSeconds(30);

  /** For the client to take one piece. */
  private static final Duration FOR_A_WRITE = Duration.ofMinutes(10);

  /** A refused client may still be sending, and closing on it would lose it the reply. */
  private static final Duration LINGER = Duration.ofSeconds(2);

  private static final int MAX_INTERIM = 8;

  private final Socket client;
  private final boolean secure;
  private final HttpReader fromClient;
  private final OutputStream toClient;
  private boolean answered;

  PortVisit(Socket client, boolean secure) throws IOException {
    this.client = client;
    this.secure = secure;
    client.setTcpNoDelay(true);
    client.setKeepAlive(true);

    fromClient = new HttpReader(client.getInputStream());
    toClient =
        new FilterOutputStream(client.getOutputStream()) {
          @Override
          public void write(byte[] data, int from, int length) throws IOException {
            try (var _ = Watchdog.closing(client, FOR_A_WRITE)) {
              out.write(data, from, length);
            }
          }
        };
  }

  void serve(Inlet.Doors doors, Inlet.@Nullable Onward onward) throws IOException {
    try {
      Request request;
      try (var _ = Watchdog.closing(client, FOR_THE_HEAD)) {
        request = new Request(fromClient.head());
      } catch (ProtocolException e) {
        throw Refusal.invalid("request", Text.cause(e));
      }
      byte[] asSent = request.head().bytes();
      PortToken token = PortToken.takeFrom(request);
      try {
        doors.enter(token.text(), port -> relay(request, token, Wire.toGuest(port)));
      } catch (Refusal refusal) {
        Place place = refusal.place();
        if (place == null || onward == null) {
          throw refusal;
        }
        passOn(asSent, onward, place);
      }
    } catch (RuntimeException e) {
      refuse(Refusal.from(e));
    }
  }

  /** The other host checks the token again, and reads no second request. */
  private void passOn(byte[] head, Inlet.Onward onward, Place place) {
    try (var undo = new Undo()) {
      Socket peer = onward.dial(place, undo);
      peer.getOutputStream().write(head);
      Thread.startVirtualThread(
          () -> {
            try (peer) {
              Pump.copy(fromClient.body(HttpHead.UNSTATED), peer.getOutputStream());
            } catch (IOException oneSideLeft) {
              // And the other is told.
            }
          });
      byte[] first = peer.getInputStream().readNBytes(1);
      if (first.length == 0) {
        throw new EOFException("it hung up");
      }
      answered = true;
      toClient.write(first);
      Pump.copy(peer.getInputStream(), toClient);
    } catch (IOException e) {
      throw new Refusal(
          ErrorCode.PORT_CLOSED, "the sandbox's host did not answer: " + Text.cause(e), e);
    }
  }

  private void relay(Request request, PortToken token, Wire guest) throws IOException {
    if (token.inQuery() && request.method().equals("GET") && !request.isWebSocket()) {
      toClient.write(token.redirect(request, secure).bytes());
      return;
    }
    if (!request.isWebSocket()) {
      request.head().set("Connection", "close");
    }
    guest.getOutputStream().write(request.head().bytes());
    var upgraded = new CompletableFuture<Boolean>();
    Thread.startVirtualThread(() -> upload(request, guest, upgraded));
    try {
      var fromGuest = new HttpReader(guest.getInputStream());
      HttpHead response = fromGuest.head();
      for (int interim = 0;
          response.status() < 200 && response.status() != 101;
          response = fromGuest.head()) {
        if (++interim > MAX_INTERIM) {
          throw new ProtocolException("too many interim responses");
        }
        if (response.status() == 100) {
          toClient.write(new HttpHead("HTTP/1.1 100 Continue").bytes());
        }
      }
      boolean switches = response.status() == 101;
      if (switches && !request.isWebSocket()) {
        throw new ProtocolException("it switched protocols unasked");
      }
      long framing =
          request.method().equals("HEAD") || response.status() == 204 || response.status() == 304
              ? 0
              : switches ? HttpHead.UNSTATED : response.framing();
      token.tidy(response, secure);
      answered = true;
      upgraded.complete(switches);
      toClient.write(
          (switches ? response : response.remove("Keep-Alive").set("Connection", "close")).bytes());
      Pump.copy(fromGuest.body(framing), toClient, framing == HttpHead.CHUNKED, null);
    } finally {
      upgraded.complete(false);
    }
  }

  /**
   * After the body only a WebSocket's frames pass. The client's leaving ends the guest's
   * connection.
   */
  private void upload(Request request, Wire guest, CompletableFuture<Boolean> upgraded) {
    try (guest) {
      try {
        Pump.copy(
            fromClient.body(request.framing()),
            guest.getOutputStream(),
            request.framing() == HttpHead.CHUNKED,
            null);
      } catch (SocketException e) {
        // The guest may answer without reading it all.
      }
      Pump.copy(
          fromClient.body(HttpHead.UNSTATED),
          request.isWebSocket() && fromClient.hasMore() && upgraded.join()
              ? guest.getOutputStream()
              : OutputStream.nullOutputStream());
    } catch (IOException oneSideLeft) {
      // And the other is told.
    }
  }

  private void refuse(Refusal refusal) throws IOException {
    if (answered) {
      client.setSoLinger(true, 0); // a reset, so that a part cannot pass for the whole
      return;
    }
    byte[] body =
        GateJson.bytes(
            Map.of(
                "status",
                refusal.code().status(),
                "code",
                refusal.code().word(),
                "detail",
                refusal.getMessage()));
    HttpHead head =
        new HttpHead("HTTP/1.1 " + refusal.code().status() + " ")
            .add("Content-Type", "application/problem+json")
            .add("Content-Length", Integer.toString(body.length))
            .add("Connection", "close");
    toClient.write((refusal.code().isRetryable() ? head.add("Retry-After", "1") : head).bytes());
    toClient.write(body);
    try (var _ = Watchdog.closing(client, LINGER)) {
      client.shutdownOutput();
      client.getInputStream().transferTo(OutputStream.nullOutputStream());
    }
  }
}

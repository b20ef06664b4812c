package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Text;
import java.io.EOFException;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.net.Socket;
import java.net.SocketException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** One connection to a server. Its thread passes each response back, and notices an idle close. */
final class Responses {
  enum Outcome {
    MAY_GO_ON,
    OVER,
    SWITCHED
  }

  /**
   * @param onAnswer runs once the response has begun to arrive
   */
  record Pending(
      Request request,
      String target,
      Mask mask,
      Runnable onAnswer,
      CompletableFuture<Outcome> outcome) {}

  private final Journal journal;
  private final Connection connection;
  private final Socket guest;
  private final Wire wire;
  private final Socket server;
  private final HttpReader reader;
  private final CompletableFuture<Boolean> over = new CompletableFuture<>();
  private @Nullable Pending pending;
  private boolean closed;

  private Responses(Journal journal, Connection connection, Socket guest, Wire wire, Socket server)
      throws IOException {
    this.journal = journal;
    this.connection = connection;
    this.guest = guest;
    this.wire = wire;
    this.server = server;
    this.reader = new HttpReader(server.getInputStream());
  }

  /**
   * @param server is the wire, or TLS over it
   */
  static Responses start(
      Journal journal, Connection connection, Socket guest, Wire wire, Socket server, Pending first)
      throws IOException {
    var responses = new Responses(journal, connection, guest, wire, server);
    responses.expect(first);
    Thread.ofVirtual().name("responses").start(responses::passAll);
    return responses;
  }

  /** The gate's own response, which is the last on its connection. */
  static void refuse(Socket guest, String target, Denied denied) throws IOException {
    String status =
        switch (denied.kind()) {
          case LIMIT -> "429 Too Many Requests";
          case TLS, UNREACHABLE -> "502 Bad Gateway";
          case DNS, CONNECT, REQUEST, CONTENT, TOOL, APPROVAL, SYSCALL, PATH -> "403 Forbidden";
        };
    byte[] text =
        Text.printable("portfire: " + target + ": " + denied.reason(), 1000)
            .concat("\n")
            .getBytes(UTF_8);
    OutputStream out = guest.getOutputStream();
    var head = new HttpHead("HTTP/1.1 " + status);
    if (denied.kind() == Denial.Kind.LIMIT) {
      head.add("Retry-After", "1");
    }
    out.write(
        head.add("Portfire-Denied", denied.kind().word())
            .add("Content-Type", "text/plain; charset=utf-8")
            .add("Content-Length", Integer.toString(text.length))
            .add("Connection", "close")
            .bytes());
    out.write(text);
  }

  /** Returns false if the server has left. */
  synchronized boolean expect(Pending next) {
    pending = closed ? null : next;
    return !closed;
  }

  private synchronized @Nullable Pending take(boolean spoke) {
    Pending taken = pending;
    pending = null;
    closed = taken == null || !spoke;
    return taken;
  }

  /** Returns false if the server stopped taking it, as one does that has answered early. */
  boolean send(HttpHead head, InputStream body, boolean chunked) throws IOException {
    try {
      server.getOutputStream().write(head.bytes());
      Pump.copy(body, server.getOutputStream(), chunked, null);
      return true;
    } catch (SocketException | SSLException e) {
      endRequests();
      return false;
    } catch (IOException e) {
      throw new IOException("the request broke off, and a response may be under way", e);
    }
  }

  void sendRest(InputStream rest) throws IOException {
    Pump.copy(rest, server.getOutputStream());
    endRequests();
  }

  void endRequests() {
    try {
      server.shutdownOutput();
      wire.shutdownOutput();
    } catch (IOException gone) {
      // The reader finds that out too.
    }
  }

  Future<Boolean> over() {
    return over;
  }

  private void passAll() {
    Pending now = null;
    try {
      for (boolean fresh = true; ; fresh = false) {
        boolean spoke = awaitWord();
        now = take(spoke);
        if (now == null) {
          return;
        }
        // A client knows that a kept connection may close under it, and what it may then repeat.
        if ((!spoke && !fresh) || !pass(now)) {
          guest.shutdownOutput();
          connection.finish();
          return;
        }
        now.outcome().complete(Outcome.MAY_GO_ON);
      }
    } catch (IOException e) {
      connection.abort();
    } finally {
      for (Pending left : Stream.of(now, take(false)).filter(Objects::nonNull).toList()) {
        left.outcome().complete(Outcome.OVER);
      }
      wire.close();
      over.complete(true);
    }
  }

  private boolean awaitWord() {
    try {
      return reader.hasMore();
    } catch (IOException e) {
      return false;
    }
  }

  /** Returns whether another response may follow. */
  private boolean pass(Pending now) throws IOException {
    OutputStream out = guest.getOutputStream();
    while (true) {
      HttpHead head;
      int status;
      long framing;
      boolean zipped;
      try {
        if (!reader.hasMore()) {
          throw new EOFException("it closed the connection");
        }
        head = reader.head();
        status = head.status();
        framing =
            status < 200 || status == 204 || status == 304 || now.request().method().equals("HEAD")
                ? 0
                : head.framing();
        if (status == 101 && !now.request().isWebSocket()) {
          throw new ProtocolException("it switches protocols unasked");
        }
        zipped = framing != 0 && !now.mask().isEmpty() && unzips(head);
      } catch (IOException e) {
        var denied =
            new Denied(
                Denial.Kind.UNREACHABLE, "the server gave no proper response: " + Text.cause(e));
        if (connection.isWanted()) {
          journal.denied(now.target(), denied);
          refuse(guest, now.target(), denied);
        }
        return false;
      }
      out.write(now.mask().apply(head.bytes()));
      if (status == 101) {
        now.onAnswer().run();
        now.outcome().complete(Outcome.SWITCHED);
        Pump.copy(
            reader.body(HttpHead.UNSTATED),
            out,
            false,
            now.mask().isEmpty() ? null : now.mask().atOnce());
        return false;
      }
      if (status >= 200) {
        Pump.copy(
            zipped ? new GZIPInputStream(reader.body(framing)) : reader.body(framing),
            afterFirstWrite(out, now.onAnswer()),
            framing == HttpHead.CHUNKED && !zipped,
            now.mask().isEmpty() ? null : now.mask().forStranger());
        now.onAnswer().run();
        List<String> words = head.words("Connection");
        return framing != HttpHead.UNSTATED
            && !now.request().isLast()
            && !words.contains("close")
            && (head.line().startsWith("HTTP/1.1") || words.contains("keep-alive"));
      }
    }
  }

  /** A server may compress though it was asked not to, and a secret can't be masked in that. */
  private static boolean unzips(HttpHead head) throws ProtocolException {
    List<String> codings = head.words("Content-Encoding");
    if (codings.isEmpty() || codings.equals(List.of("identity"))) {
      return false;
    }
    if (!codings.equals(List.of("gzip"))) {
      throw new ProtocolException("it is encoded otherwise than by gzip, and could hide a secret");
    }
    head.remove("Content-Encoding")
        .remove("Content-Length")
        .remove("Transfer-Encoding")
        .set("Connection", "close");
    return true;
  }

  private static OutputStream afterFirstWrite(OutputStream out, Runnable action) {
    return new FilterOutputStream(out) {
      @Override
      public void write(byte[] data, int offset, int length) throws IOException {
        out.write(data, offset, length);
        action.run();
      }
    };
  }
}

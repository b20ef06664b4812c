package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.portfire.channel.ChannelStream;
import dev.portfire.model.Deadline;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.SocketException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One TCP connection of a guest's: finds out what it speaks, and passes it on if the rules allow
 * that.
 */
final class Connection {
  private static final Pattern HTTP =
      Pattern.compile("(?s)[\\r\\n]{0,2}[!-~]+ [^\\n]* HTTP/1\\..*");

  private static final Duration QUIET = Duration.ofSeconds(1);

  private final Parts run;
  private final Destination to;
  private final ChannelStream stream;
  private final Sockets sockets;
  private final Wire guest;

  /** Dialled before the program spoke, and not yet used. */
  private @Nullable Wire early;

  private boolean passedAsAWhole;
  private volatile Deadline quietAt = Deadline.in(QUIET);

  Connection(Parts run, Destination to, ChannelStream stream, Sockets sockets)
      throws SocketException {
    this.run = run;
    this.to = to;
    this.stream = stream;
    this.sockets = sockets;
    this.guest = Wire.toGuest(stream);
  }

  Destination to() {
    return to;
  }

  /** Whether the rules allow, and if need be a human approved, whatever is said on it. */
  boolean isPassedAsAWhole() {
    return passedAsAWhole;
  }

  void serve() throws IOException {
    run.egress().checkDestination(to);
    run.meter().request();
    try (var _ = run.meter().connection(this)) {
      if (run.egress().takesAnyProtocol(to)) {
        serveAnything();
      } else {
        serveTheWeb();
      }
    }
  }

  /** Nothing is dialled until the program has said where it is going. */
  private void serveTheWeb() throws IOException {
    stream.accept();
    while (!stream.awaitData(run.patience().answer())) {
      if (!run.waiting().isFrozen()) {
        throw new Denied(
            Denial.Kind.CONNECT,
            "only TLS and HTTP are allowed there, and the program said nothing");
      }
    }
    byte[] first = guest.peek(1);
    if (ClientHello.begins(first)) {
      serveTls();
    } else if (new String(first, ISO_8859_1).matches("(?s)[\\r\\n]{0,2}[A-Z-]{0,20}( .*)?")) {
      new HttpRelay(run, this, guest, null).serve();
    } else {
      throw new Denied(Denial.Kind.CONNECT, "only TLS and HTTP are allowed there");
    }
  }

  /** In some protocols the server speaks first, so it is dialled at once. */
  private void serveAnything() throws IOException {
    passAsAWhole(null);
    Wire server = dial();
    early = server;
    stream.accept();
    CompletableFuture<Void> spoken = guest.arrival();
    CompletableFuture.anyOf(spoken, server.arrival()).join();
    byte[] first = spoken.isDone() ? guest.peek(1) : new byte[0];
    if (ClientHello.begins(first) && (namesMatter() || run.keyring().isBoundTo(to))) {
      serveTls();
    } else if (HTTP.matcher(new String(first, ISO_8859_1)).matches()) {
      new HttpRelay(run, this, guest, null).serve();
    } else {
      splice(dial(), this::guardedInput);
    }
  }

  private void passAsAWhole(@Nullable String scheme) throws IOException {
    if (run.egress().check(Attempt.connection(to, scheme))) {
      try (var pause = run.waiting().pause()) {
        pause.ask(
            Approval.ApprovalKind.CONNECTION,
            to.toString(),
            GateJson.tree(Map.of("host", to.host(), "port", to.port())));
      }
    }
    passedAsAWhole = true;
  }

  private void serveTls() throws IOException {
    Optional<String> name = ClientHello.serverName(guest);
    if (run.egress().readsHttp(to) || run.keyring().isBoundTo(to)) {
      checkName(name, Denial.Kind.TLS, "SNI", true);
      String host =
          name.flatMap(Destination::nameOf).orElseGet(() -> to.host().replaceAll("[\\[\\]]", ""));
      new HttpRelay(run, this, run.authority().answer(guest, host), host).serve();
      return;
    }
    checkName(name, Denial.Kind.TLS, "SNI", false);
    if (!passedAsAWhole) {
      passAsAWhole("https");
    }
    splice(dial(), guest::getInputStream);
  }

  /**
   * One address serves many names, so what the server is told must be what was allowed.
   *
   * @param exactly whether that holds even where the rule names an address
   */
  void checkName(Optional<String> given, Denial.Kind kind, String what, boolean exactly)
      throws Denied {
    if (given.isEmpty()) {
      if (to.name() != null) {
        throw new Denied(kind, "it has no " + what);
      }
      return;
    }
    Optional<Destination> named = Destination.of(given.get(), to.port());
    if (named.isEmpty() || ((exactly || to.name() != null) && !named.get().equals(to))) {
      throw new Denied(
          kind,
          "its " + what + " is " + Text.quote(given.get()) + ", which is not where it connected");
    }
    run.egress().checkAlias(to, named.get());
  }

  Wire dial() throws IOException {
    Wire ready = early;
    if (ready != null) {
      early = null;
      return ready;
    }
    Socket socket = run.dialer().dial(to, run.egress(), sockets);
    run.journal()
        .allowed(
            Denial.Kind.CONNECT,
            to.toString(),
            Map.of("address", socket.getInetAddress().getHostAddress()));
    return Wire.toServer(socket, noted(run.meter()::send), noted(run.meter()::receive));
  }

  /** The layers above, TLS among them, would hide why the connection broke. */
  private Wire.Count noted(Wire.Count count) {
    return bytes -> {
      try {
        count.add(bytes);
        quietAt = Deadline.in(QUIET);
      } catch (Denied denied) {
        cut(denied);
        throw denied;
      }
    };
  }

  void cut(Denied why) {
    run.journal().denied(to.toString(), why);
    abort();
  }

  boolean seemsAbandoned() {
    return !isWanted() && quietAt.hasPassed();
  }

  private interface Source {
    InputStream open() throws IOException;
  }

  private void splice(Wire server, Source fromGuest) throws IOException {
    Future<Boolean> back =
        Waits.start(
            () -> {
              try {
                Pump.copy(server.getInputStream(), guest.getOutputStream());
                guest.shutdownOutput();
              } catch (IOException e) {
                abort();
              }
              return true;
            });
    try {
      Pump.copy(fromGuest.open(), server.getOutputStream());
      server.shutdownOutput();
    } catch (SocketException serverLeft) {
      // What it said before it left is still passed on.
    }
    await(back);
    finish();
  }

  /**
   * Waits for work that ends when the sockets are closed, and closes them if the program is gone.
   */
  <T> T await(Future<T> work) throws IOException {
    while (true) {
      try {
        return work.get(1, TimeUnit.SECONDS);
      } catch (TimeoutException e) {
        if (!stream.isWritable()) {
          abort();
        }
      } catch (ExecutionException e) {
        throw new IOException(e);
      } catch (InterruptedException e) {
        throw Waits.interrupted();
      }
    }
  }

  /** TLS and HTTP do not get past the check of their names by starting late, or in pieces. */
  private InputStream guardedInput() throws IOException {
    if (!namesMatter()) {
      return guest.getInputStream();
    }
    if (ClientHello.begins(guest.peek(1))) {
      checkName(ClientHello.serverName(guest), Denial.Kind.TLS, "SNI", false);
      return guest.getInputStream();
    }
    return new NoHttp(guest.getInputStream());
  }

  private boolean namesMatter() {
    return to.name() != null || run.egress().restrictsNames();
  }

  /** The program still gets what has been written. */
  void finish() throws IOException {
    stream.finish();
  }

  void abort() {
    stream.reset();
    sockets.close();
  }

  /** False once the program has closed it, or the gate has broken it off. */
  boolean isWanted() {
    return stream.isWritable() && !stream.isSpent();
  }
}

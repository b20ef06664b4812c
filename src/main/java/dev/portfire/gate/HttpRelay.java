package dev.portfire.gate;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.net.Socket;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Judges each request on one connection, and sends it on. {@link Responses} brings the answers
 * back.
 */
final class HttpRelay {
  private static final int MAX_SHOWN = 1 << 20;

  private final Parts run;
  private final Connection connection;
  private final Socket guest;
  private final HttpReader requests;

  /** Whom the server must prove to be. Null for plain HTTP. */
  private final @Nullable String tlsHost;

  private @Nullable Responses server;
  private String target;

  HttpRelay(Parts run, Connection connection, Socket guest, @Nullable String tlsHost)
      throws IOException {
    this.run = run;
    this.connection = connection;
    this.guest = guest;
    this.tlsHost = tlsHost;
    this.requests = new HttpReader(guest.getInputStream());
    this.target = connection.to().toString();
  }

  void serve() throws IOException {
    try (var held = new Undo()) {
      try {
        for (boolean first = true; requests.hasMore() && exchange(first, held); first = false) {
          held.close();
          target = connection.to().toString();
        }
      } catch (Denied denied) {
        refuse(denied);
      } catch (ProtocolException e) {
        refuse(new Denied(Denial.Kind.REQUEST, Text.cause(e)));
      }
      guest.shutdownOutput();
      connection.finish();
    }
  }

  private void refuse(Denied denied) throws IOException {
    run.journal().denied(target, denied);
    Responses.refuse(guest, target, denied);
  }

  /** Returns whether another request may follow. */
  private boolean exchange(boolean first, Undo held) throws IOException {
    var request = new Request(requests.head());
    Destination to = connection.to();
    boolean hasSecrets = tlsHost != null && run.keyring().isBoundTo(to);
    target = attemptOf(request).toString();
    if (!first) { // the connection paid for the first
      run.meter().request();
    }
    connection.checkName(
        request.host(), Denial.Kind.REQUEST, "Host", hasSecrets || !connection.isPassedAsAWhole());
    if (run.egress().looksAtRequests(to)) {
      request.pinDown();
      target = attemptOf(request).toString();
    }
    boolean needsApproval =
        run.egress().check(attemptOf(request)) && !connection.isPassedAsAWhole();
    InputStream body = requests.body(request.framing());
    boolean chunked = request.framing() == HttpHead.CHUNKED;
    Runnable onAnswer = () -> {};
    Undo forBody = held.own(new Undo());
    if (needsApproval || !run.egress().content().isEmpty()) {
      byte[] whole = readWhole(request, body, needsApproval, forBody);
      if (!run.egress().content().isEmpty()) {
        new Contents(run).check(request, whole);
      }
      if (needsApproval) {
        Waiting.Pause pause = held.own(run.waiting().pause());
        pause.ask(Approval.ApprovalKind.REQUEST, target, shown(request, whole));
        onAnswer = pause::close;
      }
      body = new ByteArrayInputStream(whole);
      chunked = false;
    }
    Keyring.Swap swap = hasSecrets ? run.keyring().swap(request, to) : Keyring.Swap.NONE;
    var pending =
        new Responses.Pending(request, target, swap.mask(), onAnswer, new CompletableFuture<>());
    Responses answering = serverFor(pending);
    run.journal()
        .allowed(
            Denial.Kind.REQUEST,
            target,
            swap.names().isEmpty() ? Map.of() : Map.of("secrets", String.join(" ", swap.names())));
    boolean sent = answering.send(request.head(), body, chunked);
    forBody.close();
    if (!sent) {
      connection.await(pending.outcome());
    }
    return sent && awaitAnswer(pending, answering);
  }

  private Attempt attemptOf(Request request) {
    return new Attempt(
        connection.to(), tlsHost == null ? "http" : "https", request.method(), request.path());
  }

  private byte[] readWhole(Request request, InputStream body, boolean toShow, Undo held)
      throws IOException {
    int most = toShow ? MAX_SHOWN : Contents.MAX_BODY;
    Denial.Kind kind = toShow ? Denial.Kind.APPROVAL : Denial.Kind.CONTENT;
    if (request.framing() > most) {
      throw Contents.tooLarge(kind, most);
    }
    if (request.head().words("Expect").contains("100-continue")) {
      guest.getOutputStream().write(new HttpHead("HTTP/1.1 100 Continue").bytes());
    }
    byte[] whole =
        run.meter().readWhole(body, most, held).orElseThrow(() -> Contents.tooLarge(kind, most));
    request.reframe(whole.length);
    return whole;
  }

  /** Secrets are still placeholders here. */
  private JsonNode shown(Request request, byte[] body) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("method", request.method());
    fields.put("url", target.substring(target.indexOf(' ') + 1) + request.query());
    fields.put(
        "headers",
        request.head().headers().stream()
            .map(header -> header.name() + ": " + header.value())
            .toList());
    Text.decode(body, body.length)
        .ifPresentOrElse(text -> fields.put("body", text), () -> fields.put("body_base64", body));
    return GateJson.tree(fields);
  }

  /** The server may have closed an idle connection, above all while a human was deciding. */
  private Responses serverFor(Responses.Pending pending) throws IOException {
    if (server == null || !server.expect(pending)) {
      Wire wire = connection.dial();
      Socket socket =
          tlsHost == null ? wire : run.dialer().secure(wire, tlsHost, connection.to().port());
      server = Responses.start(run.journal(), connection, guest, wire, socket, pending);
    }
    return server;
  }

  private boolean awaitAnswer(Responses.Pending pending, Responses answering) throws IOException {
    if (pending.request().isWebSocket()) {
      if (connection.await(pending.outcome()) == Responses.Outcome.SWITCHED) {
        answering.sendRest(requests.body(HttpHead.UNSTATED));
        connection.await(answering.over());
        return false;
      }
    } else if (!requests.hasMore()) {
      // The program has hung up, or only has no more to say. The server is left to tell which.
      answering.endRequests();
    }
    return connection.await(pending.outcome()) == Responses.Outcome.MAY_GO_ON;
  }
}

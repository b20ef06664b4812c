package dev.portfire.daemon;

import dev.portfire.gate.Grants;
import dev.portfire.gate.Inlet;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.sandbox.Ports;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.security.GeneralSecurityException;
import java.util.Locale;
import java.util.Optional;
import javax.net.ServerSocketFactory;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;

/**
 * Where guests' ports are served.
 *
 * @param chosen whether the operator named the address. The default gives way if it is taken
 * @param url as clients see it, with a star for each port's own label
 */
record PortsListener(Listen listen, boolean chosen, Optional<Tls> tls, Optional<String> url) {
  private static final String DEFAULT = "127.0.0.1:7480";
  private static final int BACKLOG = 512;

  /** Empty if they are not served. */
  static Optional<PortsListener> of(Settings settings, Optional<Tls> tls) {
    Optional<String> address = settings.text(Setting.PORTS_LISTEN);
    if (address.filter("off"::equalsIgnoreCase).isPresent()) {
      return Optional.empty();
    }
    Listen listen;
    try {
      listen = Listen.parse(address.orElse(DEFAULT));
    } catch (SetupException e) {
      throw settings.wrong(Setting.PORTS_LISTEN.key(), "like " + DEFAULT + ", or off");
    }
    Optional<String> url =
        settings
            .text(Setting.PORTS_URL)
            .map(text -> text.toLowerCase(Locale.ROOT).replaceFirst("/$", ""));
    if (url.filter(text -> !text.matches("https?://\\*\\.[a-z0-9.-]+(:[0-9]{1,5})?")).isPresent()) {
      throw settings.wrong(Setting.PORTS_URL.key(), "like https://*.sandboxes.example.net");
    }
    DaemonOptions.requirePrivacy(settings, listen, tls);
    return Optional.of(
        new PortsListener(listen, address.isPresent(), tls.filter(_ -> !listen.isLoopback()), url));
  }

  Closeable serve(Ports ports, Grants grants, Optional<Membership> fleet) throws IOException {
    ServerSocket socket;
    try {
      socket = bind(listen.port());
    } catch (java.net.BindException e) {
      if (chosen) {
        throw new SetupException(
            "cannot serve guests' ports on "
                + listen.host()
                + ":"
                + listen.port()
                + ": "
                + Text.cause(e),
            e);
      }
      socket = bind(0);
    }
    String pattern =
        url.orElse(
            (tls.isPresent() ? "https" : "http") + "://*.localhost:" + socket.getLocalPort());
    grants.listeningOn(socket.getLocalPort());
    ports.servedAt(pattern);
    boolean secure = pattern.startsWith("https");
    if (fleet.isEmpty()) {
      return new Inlet(socket, ports, secure);
    }
    Inlet.Doors doors =
        (token, visitor) -> {
          fleet.get().fleet().requireFresh();
          ports.enter(token, visitor);
        };
    try (var undo = new Undo()) {
      undo.own(new Inlet(socket, doors, secure, fleet.get().relay()::dial));
      undo.own(new Inlet(fleet.get().listenForVisits(), doors, secure));
      return undo.handOver();
    }
  }

  private ServerSocket bind(int port) throws IOException {
    return sockets().createServerSocket(port, BACKLOG, InetAddress.getByName(listen.host()));
  }

  private ServerSocketFactory sockets() {
    if (tls.isEmpty()) {
      return ServerSocketFactory.getDefault();
    }
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(new KeyManager[] {tls.get()}, null, null);
      return context.getServerSocketFactory();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has TLS", e);
    }
  }
}

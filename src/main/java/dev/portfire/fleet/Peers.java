package dev.portfire.fleet;

import dev.portfire.model.Issuer;
import dev.portfire.model.Place;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Watchdog;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.time.Duration;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLServerSocket;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.KeyPurposeId;

/**
 * Mutual TLS between hosts. Each makes a key at its start, has the fleet's own authority sign it,
 * and trusts no other authority. All are equals, so a certificate only shows that its holder is of
 * the fleet.
 */
public final class Peers {
  /** In every host's certificate. */
  public static final String NAME = "host.portfire.invalid";

  /** Past the port for the API's calls is the one for guests' ports, and then the balancer's. */
  public static final int GUESTS_PORT = 1;

  public static final int BALANCER_PORT = 2;

  public static final String PROTOCOL = "TLSv1.3";
  public static final Duration CONNECTING = Duration.ofSeconds(5);

  private final KeyManagerFactory identity;
  private final TrustManagerFactory trust;
  private final SSLContext context;

  public Peers(String authority, String hostName) throws IOException {
    try {
      Issuer issuer = Issuer.parse(authority);
      identity =
          issuer.issue(
              "CN=" + hostName,
              new GeneralName(GeneralName.dNSName, NAME),
              Issuer.newKeys(),
              Duration.ofDays(3650),
              KeyPurposeId.id_kp_serverAuth,
              KeyPurposeId.id_kp_clientAuth);
      KeyStore anchors = KeyStore.getInstance("JKS");
      anchors.load(null, null);
      anchors.setCertificateEntry("fleet", issuer.certificate());
      trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(anchors);
      context = SSLContext.getInstance(PROTOCOL);
      context.init(identity.getKeyManagers(), trust.getTrustManagers(), null);
    } catch (GeneralSecurityException e) {
      throw new IOException("the fleet's authority cannot be used: " + Text.cause(e), e);
    }
  }

  public KeyManagerFactory identity() {
    return identity;
  }

  public TrustManagerFactory trust() {
    return trust;
  }

  /** For visits to guests' ports. */
  public ServerSocket listen(String host, int port) throws IOException {
    var listener =
        (SSLServerSocket)
            context
                .getServerSocketFactory()
                .createServerSocket(port + GUESTS_PORT, 512, InetAddress.getByName(host));
    listener.setEnabledProtocols(new String[] {PROTOCOL});
    listener.setNeedClientAuth(true);
    return listener;
  }

  /** The other end of {@link #listen}. */
  public Socket dial(Place place) throws IOException {
    try (var undo = new Undo()) {
      var socket = (SSLSocket) undo.own(context.getSocketFactory().createSocket());
      try (var _ = Watchdog.closing(socket, CONNECTING.multipliedBy(2))) {
        socket.connect(
            new InetSocketAddress(place.host(), place.port() + GUESTS_PORT),
            (int) CONNECTING.toMillis());
        socket.setTcpNoDelay(true);
        socket.startHandshake();
      }
      return undo.keep(socket);
    }
  }
}

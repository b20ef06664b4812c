package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.portfire.model.Patience;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import dev.portfire.model.Watchdog;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.StandardConstants;
import org.jspecify.annotations.Nullable;

/** Resolves a name, judges each address, and dials the very one that it judged. */
final class Dialer {
  private static final int MAX_TRIED = 4;

  /** A look-up blocks in the C library, where a virtual thread would keep its carrier. */
  private static final ExecutorService LOOKUPS =
      new ThreadPoolExecutor(
          0,
          256,
          10,
          TimeUnit.SECONDS,
          new SynchronousQueue<>(),
          Thread.ofPlatform().name("lookup").daemon().stackSize(256 << 10).factory());

  /** So that one tenant's slow names can't take every thread. */
  private final Semaphore lookups = new Semaphore(32, true);

  private final Addresses addresses;
  private final @Nullable Detour detour;
  private final Supplier<SSLSocketFactory> trust;
  private final Duration patience;

  Dialer(
      Addresses addresses,
      @Nullable Detour detour,
      List<X509Certificate> authorities,
      Patience patience) {
    this.addresses = addresses;
    this.detour = detour;
    this.trust = com.google.common.base.Suppliers.memoize(() -> Certificates.trusting(authorities));
    this.patience = patience.answer().dividedBy(2);
  }

  /**
   * @param sockets is given each one before anything waits on it
   */
  Socket dial(Destination to, Egress egress, Sockets sockets) throws Denied {
    try {
      if (detour != null && detour.resolves() && to.name() != null && detour.isFor(to)) {
        return tunnel(detour, to, sockets);
      }
      IOException failure = null;
      for (Destination judged : judge(to, egress)) {
        try {
          return detour != null && detour.isFor(to) && detour.isFor(judged)
              ? tunnel(detour, judged, sockets)
              : connect(requireNonNull(judged.address()), to.port(), sockets);
        } catch (IOException e) {
          failure = e;
        }
      }
      throw requireNonNull(failure);
    } catch (Denied denied) {
      throw denied;
    } catch (IOException e) {
      throw new Denied(Denial.Kind.UNREACHABLE, Text.cause(e));
    }
  }

  private List<Destination> judge(Destination to, Egress egress) throws IOException {
    List<Destination> allowed = new ArrayList<>();
    Denied refusal = null;
    for (InetAddress address : to.address() != null ? List.of(to.address()) : resolve(to.host())) {
      try {
        check(address, to, egress);
        allowed.add(new Destination(null, address, to.port()));
      } catch (Denied denied) {
        refusal = denied;
      }
    }
    if (allowed.isEmpty()) {
      throw requireNonNull(refusal);
    }
    return allowed.subList(0, Math.min(MAX_TRIED, allowed.size()));
  }

  /** For one of the destination's addresses. */
  void check(InetAddress address, Destination to, Egress egress) throws Denied {
    addresses.check(address, to.port());
    egress.checkAlias(to, new Destination(null, Addresses.effective(address), to.port()));
  }

  private List<InetAddress> resolve(String name) throws IOException {
    try {
      if (!lookups.tryAcquire(patience.toMillis(), TimeUnit.MILLISECONDS)) {
        throw new IOException("too many names are being looked up");
      }
      return Waits.get(
          LOOKUPS.submit(
              () -> {
                try {
                  return List.of(InetAddress.getAllByName(name));
                } catch (UnknownHostException e) {
                  throw new IOException("its name does not resolve", e);
                } finally {
                  lookups.release();
                }
              }),
          patience,
          "looking up its name");
    } catch (RejectedExecutionException e) {
      lookups.release();
      throw new IOException("too many names are being looked up", e);
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    }
  }

  private Socket connect(InetAddress address, int port, Sockets sockets) throws IOException {
    Socket socket = sockets.open();
    socket.setTcpNoDelay(true);
    socket.setKeepAlive(true);
    socket.connect(new InetSocketAddress(address, port), (int) patience.toMillis());
    return socket;
  }

  private Socket tunnel(Detour through, Destination to, Sockets sockets) throws IOException {
    Socket socket;
    try {
      socket = connect(resolve(through.proxy().getHost()).getFirst(), through.port(), sockets);
    } catch (IOException e) {
      throw new IOException("the operator's proxy cannot be reached: " + Text.cause(e), e);
    }
    try (var _ = Watchdog.closing(socket, patience.multipliedBy(2))) {
      through.tunnel(socket, to);
      return socket;
    } catch (IOException e) {
      socket.close();
      throw e;
    }
  }

  /**
   * The server's certificate must be for that host, from an authority that is public or granted.
   */
  SSLSocket secure(Socket server, String host, int port) throws Denied {
    try (var _ = Watchdog.closing(server, patience.multipliedBy(2))) {
      var tls = (SSLSocket) trust.get().createSocket(server, host, port, false);
      SSLParameters parameters = tls.getSSLParameters();
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
      parameters.setApplicationProtocols(new String[] {"http/1.1"});
      if (Cidr.address(host).isEmpty()) {
        parameters.setServerNames(
            List.of(new SNIServerName(StandardConstants.SNI_HOST_NAME, host.getBytes(UTF_8)) {}));
      }
      tls.setSSLParameters(parameters);
      tls.startHandshake();
      return tls;
    } catch (IOException e) {
      throw new Denied(
          Denial.Kind.TLS,
          "the server's TLS could not be verified: "
              + Text.cause(com.google.common.base.Throwables.getRootCause(e)));
    }
  }
}

package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.TrustManagerFactory;

/** Which servers the client believes. */
final class Trust {
  private Trust() {}

  /** Those in the file, or without one, the system's. */
  static Consumer<HttpsURLConnection> inAuthorities(Optional<Path> file) {
    return call -> file.ifPresent(authorities -> anchor(call, read(authorities)));
  }

  /**
   * The home's daemon is reached by address, so it is known by its certificate and not its name.
   */
  static Consumer<HttpsURLConnection> inExactly(Path file) {
    return call -> {
      List<Certificate> known = read(file);
      anchor(call, known);
      call.setHostnameVerifier(
          (_, session) -> {
            try {
              return known.contains(session.getPeerCertificates()[0]);
            } catch (SSLPeerUnverifiedException e) {
              return false;
            }
          });
    };
  }

  private static List<Certificate> read(Path file) {
    try {
      List<Certificate> all =
          List.copyOf(
              CertificateFactory.getInstance("X.509")
                  .generateCertificates(
                      new ByteArrayInputStream(
                          Disk.readText(file, 16 << 20).strip().getBytes(UTF_8))));
      if (all.isEmpty()) {
        throw new IOException("it is empty");
      }
      return all;
    } catch (IOException | GeneralSecurityException e) {
      throw new SetupException("cannot read certificates from " + file + ": " + Text.cause(e), e);
    }
  }

  private static void anchor(HttpsURLConnection call, List<Certificate> anchors) {
    try {
      KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
      store.load(null, null);
      for (Certificate anchor : anchors) {
        store.setCertificateEntry(Integer.toString(store.size()), anchor);
      }
      TrustManagerFactory managers =
          TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
      managers.init(store);
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(null, managers.getTrustManagers(), null);
      call.setSSLSocketFactory(context.getSocketFactory());
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has TLS", e);
    }
  }
}

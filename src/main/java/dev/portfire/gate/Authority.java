package dev.portfire.gate;

import com.google.common.cache.CacheBuilder;
import dev.portfire.model.Issuer;
import dev.portfire.model.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.jspecify.annotations.Nullable;

/** The installation's own CA. Only guests trust it, and it is made when one first has to. */
final class Authority {
  private static final Duration LEAF_LIFE = Duration.ofDays(7);

  private record Signer(Issuer issuer, KeyPair leaves) {}

  private final Path file;
  private final com.google.common.cache.Cache<String, SSLSocketFactory> servers =
      CacheBuilder.newBuilder().maximumSize(1000).expireAfterWrite(Duration.ofDays(1)).build();
  private @Nullable Signer signer;

  Authority(Path file) {
    this.file = file;
  }

  private synchronized Signer signer() throws IOException {
    if (signer == null) {
      try {
        signer =
            new Signer(
                Issuer.parse(KeyFiles.readOrMake(file, () -> Issuer.make("Portfire gate"))),
                Issuer.newKeys());
      } catch (GeneralSecurityException | IllegalArgumentException e) {
        throw new IOException(file + " is damaged. Delete it to get a new one", e);
      }
    }
    return signer;
  }

  X509Certificate certificate() throws IOException {
    return signer().issuer().certificate();
  }

  private SSLSocketFactory serverFor(String host) throws IOException, GeneralSecurityException {
    Signer own = signer();
    KeyManagerFactory managers =
        own.issuer()
            .issue(
                "O=Portfire gate",
                new GeneralName(
                    Cidr.address(host).isPresent() ? GeneralName.iPAddress : GeneralName.dNSName,
                    host),
                own.leaves(),
                LEAF_LIFE,
                KeyPurposeId.id_kp_serverAuth);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(managers.getKeyManagers(), new TrustManager[0], null);
    context.getServerSessionContext().setSessionCacheSize(4);
    return context.getSocketFactory();
  }

  /** Answers a guest's TLS as that host would, offering HTTP/1.1 alone. */
  SSLSocket answer(Wire guest, String host) throws IOException {
    try {
      var tls =
          (SSLSocket) servers.get(host, () -> serverFor(host)).createSocket(guest, null, false);
      tls.setHandshakeApplicationProtocolSelector(
          (_, offered) -> offered.contains("http/1.1") ? "http/1.1" : "");
      tls.startHandshake();
      return tls;
    } catch (ExecutionException e) {
      throw new Denied(Denial.Kind.TLS, "the gate could not make a certificate for it");
    } catch (IOException e) {
      throw new Denied(
          Denial.Kind.TLS,
          "the gate ends this TLS, and the program broke off. It must trust the CAs in"
              + " $SSL_CERT_FILE: "
              + Text.cause(e));
    }
  }
}

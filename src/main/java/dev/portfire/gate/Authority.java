package dev.portfire.gate;

import com.google.common.cache.CacheBuilder;
import dev.portfire.model.Ids;
import dev.portfire.model.Text;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.X509Certificate;
import java.security.spec.ECGenParameterSpec;
import java.security.spec.PKCS8EncodedKeySpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Date;
import java.util.List;
import java.util.concurrent.ExecutionException;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.ExtendedKeyUsage;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.asn1.x509.KeyPurposeId;
import org.bouncycastle.asn1.x509.KeyUsage;
import org.bouncycastle.cert.X509v3CertificateBuilder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.cert.jcajce.JcaX509ExtensionUtils;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;
import org.jspecify.annotations.Nullable;

/** The installation's own CA. Only guests trust it, and it is made when one first has to. */
final class Authority {
  private static final Duration LEAF_LIFE = Duration.ofDays(7);
  private static final char[] NO_PASSWORD = {};

  private record Signer(PrivateKey key, X509Certificate certificate, KeyPair leaves) {}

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
        String pem = KeyFiles.readOrMake(file, Authority::make);
        byte[] key =
            Base64.getMimeDecoder()
                .decode(pem.replaceFirst("(?s).*BEGIN PRIVATE KEY-----([^-]*).*", "$1"));
        signer =
            new Signer(
                KeyFactory.getInstance("EC").generatePrivate(new PKCS8EncodedKeySpec(key)),
                Certificates.parse(pem).getFirst(),
                newKeys());
      } catch (GeneralSecurityException | IllegalArgumentException e) {
        throw new IOException(file + " is damaged. Delete it to get a new one", e);
      }
    }
    return signer;
  }

  X509Certificate certificate() throws IOException {
    return signer().certificate();
  }

  private static KeyPair newKeys() throws GeneralSecurityException {
    KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
    generator.initialize(new ECGenParameterSpec("secp256r1"));
    return generator.generateKeyPair();
  }

  private static String make() throws IOException, GeneralSecurityException {
    KeyPair keys = newKeys();
    var name = new X500Name("CN=Portfire gate " + Ids.next());
    X509v3CertificateBuilder draft =
        draft(name, name, keys.getPublic(), Duration.ofDays(36_500))
            .addExtension(Extension.basicConstraints, true, new BasicConstraints(0))
            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.keyCertSign));
    return Certificates.pem("PRIVATE KEY", keys.getPrivate().getEncoded())
        + Certificates.pem(List.of(sign(draft, keys.getPrivate())));
  }

  @SuppressWarnings("JavaUtilDate") // the library takes nothing else
  private static X509v3CertificateBuilder draft(
      X500Name issuer, X500Name subject, PublicKey key, Duration life)
      throws IOException, GeneralSecurityException {
    Instant now = Instant.now();
    return new JcaX509v3CertificateBuilder(
            issuer,
            new BigInteger(1, Ids.randomBytes(16)),
            Date.from(now.minus(Duration.ofDays(1))),
            Date.from(now.plus(life)),
            subject,
            key)
        .addExtension(
            Extension.subjectKeyIdentifier,
            false,
            new JcaX509ExtensionUtils().createSubjectKeyIdentifier(key));
  }

  private static X509Certificate sign(X509v3CertificateBuilder draft, PrivateKey key)
      throws GeneralSecurityException {
    try {
      return new JcaX509CertificateConverter()
          .getCertificate(draft.build(new JcaContentSignerBuilder("SHA256withECDSA").build(key)));
    } catch (OperatorCreationException e) {
      throw new GeneralSecurityException(e);
    }
  }

  private SSLSocketFactory serverFor(String host) throws IOException, GeneralSecurityException {
    Signer own = signer();
    X509v3CertificateBuilder draft =
        draft(
                X500Name.getInstance(own.certificate().getSubjectX500Principal().getEncoded()),
                new X500Name("O=Portfire gate"),
                own.leaves().getPublic(),
                LEAF_LIFE)
            .addExtension(
                Extension.authorityKeyIdentifier,
                false,
                new JcaX509ExtensionUtils()
                    .createAuthorityKeyIdentifier(own.certificate().getPublicKey()))
            .addExtension(Extension.keyUsage, true, new KeyUsage(KeyUsage.digitalSignature))
            .addExtension(
                Extension.extendedKeyUsage,
                false,
                new ExtendedKeyUsage(KeyPurposeId.id_kp_serverAuth))
            .addExtension(
                Extension.subjectAlternativeName,
                false,
                new GeneralNames(
                    new GeneralName(
                        Cidr.address(host).isPresent()
                            ? GeneralName.iPAddress
                            : GeneralName.dNSName,
                        host)));
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    store.setKeyEntry(
        "leaf",
        own.leaves().getPrivate(),
        NO_PASSWORD,
        new X509Certificate[] {sign(draft, own.key())});
    KeyManagerFactory managers = KeyManagerFactory.getInstance("SunX509");
    managers.init(store, NO_PASSWORD);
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

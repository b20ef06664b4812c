package dev.portfire.daemon;

import dev.portfire.model.Digests;
import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import io.vertx.core.net.impl.KeyStoreHelper;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyException;
import java.security.KeyStore;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.logging.Logger;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/**
 * The server's certificate, read again when its files change. A pair that is broken, or only half
 * renewed, is passed over, and the last good one goes on serving.
 */
final class Tls extends X509ExtendedKeyManager {
  private static final Logger LOG = Logger.getLogger(Tls.class.getName());
  private static final int MAX_FILE_BYTES = 1 << 20;

  private record Identity(String alias, PrivateKey key, List<X509Certificate> chain) {}

  private final Path certificateFile;
  private final Path keyFile;
  private volatile Identity current;

  /** For a handshake that began before the change. */
  private volatile Identity previous;

  private Tls(Path certificateFile, Path keyFile) {
    this.certificateFile = certificateFile;
    this.keyFile = keyFile;
    current = read(certificateFile, keyFile, null);
    previous = current;
  }

  static Optional<Tls> of(Settings settings) {
    Optional<Path> certificate = settings.path(Setting.TLS_CERTIFICATE);
    Optional<Path> key = settings.path(Setting.TLS_KEY);
    if (certificate.isPresent() != key.isPresent()) {
      throw new SetupException(
          Setting.TLS_CERTIFICATE.key()
              + " and "
              + Setting.TLS_KEY.key()
              + " must be set together");
    }
    return certificate.map(file -> new Tls(file, key.orElseThrow()));
  }

  private static Identity read(Path certificateFile, Path keyFile, @Nullable Identity known) {
    try {
      String certificate = Disk.readText(certificateFile, MAX_FILE_BYTES);
      String key = Disk.readText(keyFile, MAX_FILE_BYTES);
      String alias = Digests.of(certificate + key);
      if (known != null && known.alias().equals(alias)) {
        return known;
      }
      KeyStore store =
          KeyStoreHelper.loadKeyCert(
              List.of(io.vertx.core.buffer.Buffer.buffer(key)),
              List.of(io.vertx.core.buffer.Buffer.buffer(certificate)));
      String entry = store.aliases().nextElement();
      var identity =
          new Identity(
              alias,
              (PrivateKey) store.getKey(entry, KeyStoreHelper.DUMMY_PASSWORD.toCharArray()),
              Arrays.stream(store.getCertificateChain(entry))
                  .map(X509Certificate.class::cast)
                  .toList());
      requireMatch(identity);
      return identity;
    } catch (Exception e) {
      throw new SetupException(
          "cannot use %s (%s) with %s (%s): %s"
              .formatted(
                  Setting.TLS_CERTIFICATE.key(),
                  certificateFile,
                  Setting.TLS_KEY.key(),
                  keyFile,
                  Text.printable(Text.cause(e), 200)),
          e);
    }
  }

  private static void requireMatch(Identity identity) throws GeneralSecurityException {
    Signature signature =
        Signature.getInstance(
            identity.key().getAlgorithm().equals("RSA") ? "SHA256withRSA" : "SHA256withECDSA");
    signature.initSign(identity.key());
    byte[] signed = signature.sign();
    signature.initVerify(identity.chain().getFirst().getPublicKey());
    if (!signature.verify(signed)) {
      throw new KeyException("the key is not the certificate's");
    }
  }

  /** Also leaves a copy of the certificate for clients on this host. */
  synchronized void reload(Path copy) throws IOException {
    Identity next = read(certificateFile, keyFile, current);
    boolean changed = !next.alias().equals(current.alias());
    if (changed || !Files.exists(copy)) {
      Disk.writeAtomically(copy, pem(next) + pem(current));
    }
    if (changed) {
      previous = current;
      current = next;
      LOG.info("the TLS certificate was reloaded, and expires at " + expiry());
    }
  }

  private static String pem(Identity identity) throws IOException {
    try {
      return "-----BEGIN CERTIFICATE-----\n"
          + Base64.getMimeEncoder().encodeToString(identity.chain().getFirst().getEncoded())
          + "\n-----END CERTIFICATE-----\n";
    } catch (GeneralSecurityException e) {
      throw new IOException(e);
    }
  }

  Instant expiry() {
    return current.chain().getFirst().getNotAfter().toInstant();
  }

  private Identity named(String alias) {
    Identity now = current;
    return now.alias().equals(alias) ? now : previous;
  }

  @Override
  public PrivateKey getPrivateKey(String alias) {
    return named(alias).key();
  }

  @Override
  public X509Certificate[] getCertificateChain(String alias) {
    return named(alias).chain().toArray(X509Certificate[]::new);
  }

  @Override
  public String[] getServerAliases(String keyType, Principal @Nullable [] issuers) {
    Identity now = current;
    return now.key().getAlgorithm().equals(keyType) ? new String[] {now.alias()} : new String[0];
  }

  @Override
  public @Nullable String chooseServerAlias(
      String keyType, Principal @Nullable [] issuers, @Nullable Socket socket) {
    return Arrays.stream(getServerAliases(keyType, issuers)).findFirst().orElse(null);
  }

  @Override
  public @Nullable String chooseEngineServerAlias(
      String keyType, Principal @Nullable [] issuers, SSLEngine engine) {
    return chooseServerAlias(keyType, issuers, null);
  }

  @Override
  public String[] getClientAliases(String keyType, Principal[] issuers) {
    return new String[0];
  }

  @Override
  public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
    return null;
  }
}

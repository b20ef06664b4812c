package dev.portfire.watch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.portfire.model.Disk;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Pem;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PublicKey;
import java.security.SignatureException;
import java.security.spec.PKCS8EncodedKeySpec;
import java.security.spec.X509EncodedKeySpec;
import java.time.Duration;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Signs results with the host's key, which is made when it is first needed, and checks them. */
public final class Receipts {
  /** What receipts are checked with. */
  @Schema
  public record ReceiptKey(
      String keyId, @Schema(description = "Ed25519, in PEM.") String publicKey) {}

  private final Path file;
  private @Nullable KeyPair keys;

  public Receipts(Path file) {
    this.file = file;
  }

  private synchronized KeyPair keys() {
    if (keys == null) {
      try (var _ = Disk.lock(Path.of(file + ".lock"), Duration.ofMinutes(1))) {
        if (!Files.exists(file)) {
          KeyPair made = KeyPairGenerator.getInstance("Ed25519").generateKeyPair();
          Disk.writeAtomically(
              file,
              Pem.write(Pem.PRIVATE_KEY, made.getPrivate().getEncoded())
                  + Pem.write(Pem.PUBLIC_KEY, made.getPublic().getEncoded()));
        }
        String text = Disk.readText(file, 4096);
        keys =
            new KeyPair(
                publicKey(text),
                KeyFactory.getInstance("Ed25519")
                    .generatePrivate(new PKCS8EncodedKeySpec(Pem.read(Pem.PRIVATE_KEY, text))));
      } catch (IOException | GeneralSecurityException e) {
        throw new Refusal(
            ErrorCode.STORAGE_UNAVAILABLE,
            "the key for receipts cannot be read: " + Text.cause(e),
            e);
      }
    }
    return keys;
  }

  public ReceiptKey key() {
    PublicKey key = keys().getPublic();
    return new ReceiptKey(Envelope.idOf(key), Pem.write(Pem.PUBLIC_KEY, key.getEncoded()));
  }

  public JsonNode sign(Statement statement) {
    try {
      return Envelope.seal(statement.tree().toString().getBytes(UTF_8), keys());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has Ed25519", e);
    }
  }

  public static PublicKey publicKey(String pem) throws GeneralSecurityException {
    return KeyFactory.getInstance("Ed25519")
        .generatePublic(new X509EncodedKeySpec(Pem.read(Pem.PUBLIC_KEY, pem)));
  }

  /**
   * Returns the statement, or throws why it must not be believed.
   *
   * @param document a result with its receipt, or a receipt alone
   */
  public static JsonNode verify(JsonNode document, PublicKey key)
      throws GeneralSecurityException, IOException {
    boolean isResult = document.has("receipt");
    if (!(isResult ? document.get("receipt") : document).has("payload")) {
      throw new SignatureException("it holds no receipt");
    }
    JsonNode statement =
        new JsonMapper()
            .readTree(Envelope.open(isResult ? document.get("receipt") : document, key));
    if (isResult) {
      Statement.requireAbout(statement, document);
    }
    return statement;
  }
}

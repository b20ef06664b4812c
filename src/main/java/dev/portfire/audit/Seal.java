package dev.portfire.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Digests;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * Shows that Portfire wrote an entry. Anyone can extend a hash chain, and the next checkpoint would
 * then vouch for the addition.
 */
final class Seal {
  private final SecretKeySpec key;

  Seal(PrivateKey signingKey) {
    key = new SecretKeySpec(Digests.sha256().digest(signingKey.getEncoded()), "HmacSHA256");
  }

  String of(AuditEntry entry) {
    return over(entry.seq() + " " + entry.hash());
  }

  /** Of one that has no place in the chain yet. */
  String ofEvent(String json) {
    return over("event " + json);
  }

  private String over(String text) {
    try {
      Mac mac = Mac.getInstance(key.getAlgorithm());
      mac.init(key);
      return HexFormat.of().formatHex(mac.doFinal(text.getBytes(UTF_8)), 0, 16);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has HMAC", e);
    }
  }
}

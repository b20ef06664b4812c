package dev.portfire.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Base64;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A signed statement that the entry of this number had this hash. On disk it is one line.
 *
 * @param kind {@code head} for the newest entry, or {@code start} for the last one that expired
 */
record Checkpoint(String kind, long seq, String hash, Instant at, String signature) {
  private static final Pattern LINE =
      Pattern.compile("(head|start) ([0-9]{1,18}) ([0-9a-f]{64}) (\\S+Z) ([A-Za-z0-9+/]{86}==)");

  static Checkpoint sign(String kind, long seq, String hash, Instant at, PrivateKey key) {
    try {
      Signature signer = Signature.getInstance("Ed25519");
      signer.initSign(key);
      signer.update(new Checkpoint(kind, seq, hash, at, "").statement().getBytes(UTF_8));
      return new Checkpoint(kind, seq, hash, at, Base64.getEncoder().encodeToString(signer.sign()));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has Ed25519", e);
    }
  }

  /** Finds one anywhere in the line, so that the daemon's own log can serve as a copy. */
  static Optional<Checkpoint> parse(String line) {
    Matcher parts = LINE.matcher(line);
    try {
      return parts.find()
          ? Optional.of(
              new Checkpoint(
                  parts.group(1),
                  Long.parseLong(parts.group(2)),
                  parts.group(3),
                  Instant.parse(parts.group(4)),
                  parts.group(5)))
          : Optional.empty();
    } catch (DateTimeParseException e) {
      return Optional.empty();
    }
  }

  boolean isSignedBy(PublicKey key) {
    try {
      Signature verifier = Signature.getInstance("Ed25519");
      verifier.initVerify(key);
      verifier.update(statement().getBytes(UTF_8));
      return verifier.verify(Base64.getDecoder().decode(signature));
    } catch (GeneralSecurityException malformed) {
      return false;
    }
  }

  private String statement() {
    return kind + " " + seq + " " + hash + " " + at;
  }

  String line() {
    return statement() + " " + signature + "\n";
  }
}

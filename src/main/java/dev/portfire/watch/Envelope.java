package dev.portfire.watch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.primitives.Bytes;
import dev.portfire.model.Digests;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.PublicKey;
import java.security.Signature;
import java.security.SignatureException;
import java.util.Base64;
import java.util.HexFormat;

/** DSSE around an in-toto statement, with one Ed25519 signature. */
final class Envelope {
  private static final String TYPE = "application/vnd.in-toto+json";

  private Envelope() {}

  /** The SHA-256 of its X.509 form. */
  static String idOf(PublicKey key) {
    return HexFormat.of().formatHex(Digests.sha256().digest(key.getEncoded()));
  }

  /** DSSE's pre-authentication encoding. */
  private static byte[] toSign(byte[] payload) {
    return Bytes.concat(
        ("DSSEv1 " + TYPE.length() + " " + TYPE + " " + payload.length + " ").getBytes(UTF_8),
        payload);
  }

  private static ObjectNode of(byte[] payload, byte[] signature, PublicKey key) {
    Base64.Encoder base64 = Base64.getEncoder();
    ObjectNode envelope =
        JsonNodeFactory.instance
            .objectNode()
            .put("payloadType", TYPE)
            .put("payload", base64.encodeToString(payload));
    envelope
        .putArray("signatures")
        .addObject()
        .put("keyid", idOf(key))
        .put("sig", base64.encodeToString(signature));
    return envelope;
  }

  static JsonNode seal(byte[] payload, KeyPair keys) throws GeneralSecurityException {
    Signature signer = Signature.getInstance("Ed25519");
    signer.initSign(keys.getPrivate());
    signer.update(toSign(payload));
    return of(payload, signer.sign(), keys.getPublic());
  }

  /** Returns the payload. What the signature does not cover must be just as it was written. */
  static byte[] open(JsonNode envelope, PublicKey key) throws GeneralSecurityException {
    byte[] payload;
    byte[] signature;
    try {
      payload = Base64.getDecoder().decode(envelope.path("payload").asText());
      signature = Base64.getDecoder().decode(envelope.at("/signatures/0/sig").asText());
    } catch (IllegalArgumentException e) {
      throw new SignatureException("its payload or its signature is not base64", e);
    }
    Signature checker = Signature.getInstance("Ed25519");
    checker.initVerify(key);
    checker.update(toSign(payload));
    if (signature.length != 64 || !checker.verify(signature)) {
      throw new SignatureException("it was changed, or signed with another key");
    }
    if (!of(payload, signature, key).equals(envelope)) {
      throw new SignatureException("its envelope was changed");
    }
    return payload;
  }
}

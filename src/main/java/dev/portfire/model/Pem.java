package dev.portfire.model;

import java.security.spec.InvalidKeySpecException;
import java.util.Base64;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Short keys as text. */
public final class Pem {
  public static final String PRIVATE_KEY = "PRIVATE KEY";
  public static final String PUBLIC_KEY = "PUBLIC KEY";

  private Pem() {}

  public static String write(String label, byte[] content) {
    return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
        .formatted(label, Base64.getEncoder().encodeToString(content));
  }

  /** The first block with that label, or a text that is only base64. */
  public static byte[] read(String label, String text) throws InvalidKeySpecException {
    Matcher block =
        Pattern.compile("(?i)(?:-----BEGIN " + label + "-----|\\A)([^-]++)(?:-----END|\\z)")
            .matcher(text);
    if (!block.find()) {
      throw new InvalidKeySpecException("it has no " + label + " in PEM");
    }
    try {
      return Base64.getMimeDecoder().decode(block.group(1));
    } catch (IllegalArgumentException e) {
      throw new InvalidKeySpecException("its " + label + " is not base64", e);
    }
  }

  /** In lines of 64, as long ones must be. */
  public static String wrapped(String label, byte[] content) {
    return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
        .formatted(label, Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content));
  }
}

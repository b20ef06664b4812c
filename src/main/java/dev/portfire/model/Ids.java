package dev.portfire.model;

import java.security.SecureRandom;

/** Random names. */
public final class Ids {
  private static final String ALPHABET = "abcdefghijklmnopqrstuvwxyz0123456789";
  private static final SecureRandom RANDOM = new SecureRandom();

  private Ids() {}

  /** Twenty of {@code [a-z0-9]}: 103 bits. */
  public static String next() {
    var id = new StringBuilder();
    RANDOM.ints(20, 0, ALPHABET.length()).forEach(index -> id.append(ALPHABET.charAt(index)));
    return id.toString();
  }

  public static byte[] randomBytes(int count) {
    byte[] bytes = new byte[count];
    RANDOM.nextBytes(bytes);
    return bytes;
  }
}

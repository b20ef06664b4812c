package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Ids;
import dev.portfire.model.SetupException;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.Base64;
import java.util.HexFormat;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Encrypts stored values, by AES-256-GCM, with a key that is kept outside the database. */
final class Sealer {
  private static final int NONCE_BYTES = 12;

  private final SecretKeySpec key;

  Sealer(Path file) throws IOException {
    try {
      String hex =
          KeyFiles.readOrMake(file, () -> HexFormat.of().formatHex(Ids.randomBytes(32)) + "\n")
              .strip();
      if (!hex.matches("[0-9a-fA-F]{64}")) {
        throw new SetupException(
            file
                + " must hold 64 hex digits. Put it back from a backup, or delete it and set every"
                + " secret again");
      }
      key = new SecretKeySpec(HexFormat.of().parseHex(hex), "AES");
    } catch (GeneralSecurityException e) {
      throw new IOException(e);
    }
  }

  private Cipher cipher(int mode, byte[] nonce, String terms) throws GeneralSecurityException {
    Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
    cipher.init(mode, key, new GCMParameterSpec(128, nonce, 0, NONCE_BYTES));
    cipher.updateAAD(terms.getBytes(UTF_8));
    return cipher;
  }

  /** It opens only under the same terms. */
  String seal(String value, String terms) {
    byte[] nonce = Ids.randomBytes(NONCE_BYTES);
    try {
      return Base64.getEncoder()
          .encodeToString(
              com.google.common.primitives.Bytes.concat(
                  nonce, cipher(Cipher.ENCRYPT_MODE, nonce, terms).doFinal(value.getBytes(UTF_8))));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has AES", e);
    }
  }

  String open(String sealed, String terms) throws IOException {
    try {
      byte[] all = Base64.getDecoder().decode(sealed);
      return new String(
          cipher(Cipher.DECRYPT_MODE, all, terms)
              .doFinal(all, NONCE_BYTES, all.length - NONCE_BYTES),
          UTF_8);
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw new IOException(
          "it was encrypted with another secrets.key, or its record was edited. Set it again", e);
    }
  }
}

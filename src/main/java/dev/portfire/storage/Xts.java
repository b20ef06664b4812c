package dev.portfire.storage;

import dev.portfire.model.Text;
import dev.portfire.vmm.Sparse;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * Encrypts as the guest's dm-crypt will decrypt: aes-xts-plain64, counting sectors of 4096 bytes.
 */
final class Xts {
  private static final int SECTOR = 4096;

  private Xts() {}

  /** The content comes in whole sectors, with no gaps. */
  static Sparse.Source encrypting(byte[] key, Sparse.Source content) {
    return into -> {
      Cipher cipher = Ciphers.named("AES/XTS/NoPadding");
      var secret = new SecretKeySpec(key, "AES-XTS");
      return content.pour(
          (offset, data, from, length) -> {
            byte[] sealed = new byte[length];
            try {
              for (int at = 0; at < length; at += SECTOR) {
                byte[] tweak =
                    ByteBuffer.allocate(16)
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .putLong((offset + at) / SECTOR)
                        .array();
                cipher.init(Cipher.ENCRYPT_MODE, secret, new IvParameterSpec(tweak));
                cipher.doFinal(data, from + at, SECTOR, sealed, at);
              }
            } catch (GeneralSecurityException e) {
              throw new IOException("cannot encrypt: " + Text.cause(e), e);
            }
            into.put(offset, sealed, 0, length);
          });
    };
  }
}

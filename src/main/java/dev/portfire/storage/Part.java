package dev.portfire.storage;

import dev.portfire.model.Ids;
import dev.portfire.model.Timing;
import dev.portfire.vmm.Sparse;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/**
 * One file of a locker: a random salt, then records of a length and AES-256-GCM over an offset and
 * bytes. The key comes from the salt and the part's name, and the nonce counts the records. The
 * last has no bytes, and its offset is the whole length. So a record that is changed, moved,
 * dropped or cut off is found.
 */
final class Part {
  private static final int SALT_BYTES = 16;
  private static final int OFFSET_BYTES = 8;
  private static final int MOST = OFFSET_BYTES + Sparse.CHUNK + Ciphers.TAG_BYTES;

  private final Cipher cipher = Ciphers.named("AES/GCM/NoPadding");
  private final byte[] plain = new byte[MOST];
  private final byte[] sealed = new byte[MOST];
  private final SecretKeySpec key;
  private final Path file;
  private final Timing timing;
  private long records;

  private Part(Path file, byte[] lockerKey, byte[] salt, Timing timing) throws IOException {
    this.file = file;
    this.timing = timing;
    this.key =
        new SecretKeySpec(
            Ciphers.derive(lockerKey, file.getFileName() + " " + HexFormat.of().formatHex(salt)),
            "AES");
  }

  static void write(Path file, byte[] lockerKey, Sparse.Source content, Timing timing)
      throws IOException {
    byte[] salt = Ids.randomBytes(SALT_BYTES);
    var part = new Part(file, lockerKey, salt, timing);
    try (var out =
        new DataOutputStream(
            new BufferedOutputStream(
                Files.newOutputStream(file, StandardOpenOption.CREATE_NEW), Sparse.CHUNK))) {
      out.write(salt);
      long length =
          content.pour(
              (offset, data, from, count) -> {
                for (int done = 0; done < count; done += Sparse.CHUNK) {
                  part.append(
                      out, offset + done, data, from + done, Math.min(Sparse.CHUNK, count - done));
                }
              });
      part.append(out, length, salt, 0, 0);
    }
  }

  private void append(DataOutputStream out, long offset, byte[] data, int from, int count)
      throws IOException {
    try (var _ = timing.lap(Timing.Share.STORAGE)) {
      ByteBuffer.wrap(plain).putLong(offset).put(data, from, count);
      int length = apply(Cipher.ENCRYPT_MODE, plain, OFFSET_BYTES + count, sealed);
      out.writeInt(length);
      out.write(sealed, 0, length);
    }
  }

  /** Nothing reaches the sink that has not been authenticated. */
  static long read(Path file, byte[] lockerKey, Sparse.Sink into, Timing timing)
      throws IOException {
    try (var in =
        new DataInputStream(new BufferedInputStream(Files.newInputStream(file), Sparse.CHUNK))) {
      var part = new Part(file, lockerKey, in.readNBytes(SALT_BYTES), timing);
      while (true) {
        int count = part.next(in);
        long offset = ByteBuffer.wrap(part.plain).getLong();
        if (count == 0) {
          return offset;
        }
        into.put(offset, part.plain, OFFSET_BYTES, count);
      }
    }
  }

  private int next(DataInputStream in) throws IOException {
    try (var _ = timing.lap(Timing.Share.STORAGE)) {
      int length = in.readInt();
      if (length < OFFSET_BYTES + Ciphers.TAG_BYTES || length > MOST) {
        throw damaged();
      }
      in.readFully(sealed, 0, length);
      return apply(Cipher.DECRYPT_MODE, sealed, length, plain) - OFFSET_BYTES;
    } catch (EOFException e) {
      throw damaged();
    }
  }

  private int apply(int mode, byte[] input, int length, byte[] output) throws IOException {
    try (var _ = timing.lap(Timing.Share.CIPHER)) {
      byte[] nonce = ByteBuffer.allocate(Ciphers.NONCE_BYTES).putLong(records++).array();
      cipher.init(mode, key, new GCMParameterSpec(8 * Ciphers.TAG_BYTES, nonce));
      return cipher.doFinal(input, 0, length, output, 0);
    } catch (GeneralSecurityException e) {
      throw damaged();
    }
  }

  private IOException damaged() {
    return new IOException("its stored " + file.getFileName() + " is damaged");
  }
}

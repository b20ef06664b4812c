package dev.portfire.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.amazon.corretto.crypto.provider.AmazonCorrettoCryptoProvider;
import dev.portfire.model.Digests;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.Provider;
import javax.crypto.Cipher;

/**
 * AES and SHA-256 from AWS-LC. The JVM runs without its optimising compiler, and so without the
 * instructions for them.
 */
public final class Ciphers {
  static final int NONCE_BYTES = 12;
  static final int TAG_BYTES = 16;

  private static final String GCM = "AES/GCM/NoPadding";

  private Ciphers() {}

  /** Its native code is loaded at first use, which a host without sandboxes never pays for. */
  private static final class Native {
    static final Provider PROVIDER = AmazonCorrettoCryptoProvider.INSTANCE;
  }

  static Cipher named(String transformation) throws IOException {
    try {
      return Cipher.getInstance(transformation, Native.PROVIDER);
    } catch (GeneralSecurityException e) {
      throw new IOException(
          "the native cipher did not load: "
              + AmazonCorrettoCryptoProvider.INSTANCE.getLoadingError(),
          e);
    }
  }

  /** For large amounts. */
  public static MessageDigest sha256() {
    try {
      return MessageDigest.getInstance("SHA-256", Native.PROVIDER);
    } catch (GeneralSecurityException notLoaded) {
      return Digests.sha256();
    }
  }

  /**
   * From now on it also does the AES-GCM of this process's TLS, which would otherwise bound every
   * stream.
   */
  public static void useForTls() {
    Provider.Service gcm = Native.PROVIDER.getService("Cipher", GCM);
    if (gcm != null && AmazonCorrettoCryptoProvider.INSTANCE.getLoadingError() == null) {
      java.security.Security.insertProviderAt(new OnlyGcm(gcm), 1);
    }
  }

  /** Its other algorithms might encode a key differently. */
  private static final class OnlyGcm extends Provider {
    OnlyGcm(Service gcm) {
      super("Portfire", "1", "AES-GCM from AWS-LC");
      putService(
          new Service(this, "Cipher", GCM, gcm.getClassName(), null, null) {
            @Override
            public Object newInstance(Object parameter) throws NoSuchAlgorithmException {
              return gcm.newInstance(parameter);
            }
          });
    }
  }

  /** A key for one purpose. */
  static byte[] derive(byte[] key, String purpose) {
    return com.google.common.hash.Hashing.hmacSha256(key).hashString(purpose, UTF_8).asBytes();
  }
}

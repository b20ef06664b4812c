package dev.portfire.fleet;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Ids;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.security.GeneralSecurityException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;
import org.jdbi.v3.core.Handle;

/** The keys that all hosts share. They are in the database, under the one key that is not. */
public final class Strongbox {
  private static final int NONCE_BYTES = 12;

  private final SecretKeySpec key;

  /**
   * @throws IllegalArgumentException unless it is 64 hex digits
   */
  public Strongbox(String fleetKey) {
    String hex = fleetKey.strip();
    if (!hex.matches("[0-9a-fA-F]{64}")) {
      throw new IllegalArgumentException(
          "it must hold 64 hex digits. Make them with: openssl rand -hex 32");
    }
    key = new SecretKeySpec(HexFormat.of().parseHex(hex), "AES");
  }

  /** By their names. */
  public Map<String, String> readAll(Handle database) {
    Map<String, String> files = new HashMap<>();
    database
        .select("SELECT name, sealed FROM fleet_files")
        .map((row, _) -> Map.entry(row.getString(1), row.getBytes(2)))
        .forEach(file -> files.put(file.getKey(), open(file.getKey(), file.getValue())));
    return files;
  }

  public void put(Handle transaction, String name, String content) {
    byte[] nonce = Ids.randomBytes(NONCE_BYTES);
    try {
      transaction.execute(
          "INSERT INTO fleet_files VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET sealed ="
              + " excluded.sealed",
          name,
          com.google.common.primitives.Bytes.concat(
              nonce, cipher(Cipher.ENCRYPT_MODE, nonce, name).doFinal(content.getBytes(UTF_8))));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has AES", e);
    }
  }

  public String open(String name, byte[] sealed) {
    try {
      return new String(
          cipher(Cipher.DECRYPT_MODE, sealed, name)
              .doFinal(sealed, NONCE_BYTES, sealed.length - NONCE_BYTES),
          UTF_8);
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw new SetupException(
          "portfire.fleet.key-file does not open the fleet's "
              + Text.printable(name, 100)
              + ". Copy that file from another host",
          e);
    }
  }

  private Cipher cipher(int mode, byte[] nonce, String name) throws GeneralSecurityException {
    Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
    cipher.init(mode, key, new GCMParameterSpec(128, nonce, 0, NONCE_BYTES));
    cipher.updateAAD(name.getBytes(UTF_8));
    return cipher;
  }
}

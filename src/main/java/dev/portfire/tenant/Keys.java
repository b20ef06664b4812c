package dev.portfire.tenant;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Digests;
import dev.portfire.model.Disk;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Turns a key into a caller. Only hashes are kept in memory. */
public final class Keys {
  private static final Pattern FORM = Pattern.compile("e2b_[0-9a-f]{32,128}");

  private final byte[] adminHash;

  private Keys(String adminKey) {
    adminHash = hash(adminKey);
  }

  /** Reads the admin key, after making one if the file is not there. */
  public static Keys open(Path adminKeyFile) throws IOException {
    if (!Files.exists(adminKeyFile)) {
      Disk.writeAtomically(
          adminKeyFile, "e2b_" + HexFormat.of().formatHex(Ids.randomBytes(20)) + "\n");
    }
    return new Keys(read(adminKeyFile));
  }

  public static String read(Path file) throws IOException {
    byte[] content;
    try (InputStream in = Files.newInputStream(file)) {
      content = in.readNBytes(4096);
    }
    String key = tidy(new String(content, UTF_8));
    if (!FORM.matcher(key).matches()) {
      throw new SetupException(
          file + " must hold one key: e2b_ and 32 to 128 hex digits. Delete it to get a new one");
    }
    return key;
  }

  /** A key as an editor or a shell may have left it. */
  public static String tidy(String key) {
    return key.replace("\uFEFF", "").strip().toLowerCase(Locale.ROOT);
  }

  /** Takes the two headers that may carry a key. Where both are given, the first decides. */
  public Caller authenticate(@Nullable String authorization, @Nullable String apiKey) {
    String scheme = "Bearer ";
    boolean bearer =
        authorization != null && authorization.regionMatches(true, 0, scheme, 0, scheme.length());
    String key =
        authorization != null && bearer ? authorization.substring(scheme.length()) : apiKey;
    if (key == null) {
      throw new Refusal(
          ErrorCode.UNAUTHENTICATED,
          "a key is required: send Authorization: Bearer KEY, or X-API-Key");
    }
    if (!MessageDigest.isEqual(hash(tidy(key)), adminHash)) {
      throw new Refusal(ErrorCode.UNAUTHENTICATED, "the key is not valid");
    }
    return Caller.ADMIN;
  }

  private static byte[] hash(String key) {
    return Digests.sha256().digest(key.getBytes(UTF_8));
  }
}

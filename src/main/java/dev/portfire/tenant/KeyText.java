package dev.portfire.tenant;

import dev.portfire.model.Disk;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Keys as text: their form, the admin key's file, and the headers that carry one. */
public final class KeyText {
  private static final Pattern FORM = Pattern.compile("e2b_[0-9a-f]{32,128}");
  private static final String BEARER = "Bearer ";

  private KeyText() {}

  public static String random() {
    return "e2b_" + HexFormat.of().formatHex(Ids.randomBytes(20));
  }

  /** Reads the admin key, after making one if the file is not there. */
  public static String readOrMake(Path file) throws IOException {
    if (!Files.exists(file)) {
      Disk.writeAtomically(file, random() + "\n");
    }
    return read(file);
  }

  public static String read(Path file) throws IOException {
    String key = tidy(Disk.readText(file, 4096));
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

  /** Where both headers are given, the first decides. */
  static String fromHeaders(@Nullable String authorization, @Nullable String apiKey) {
    String key =
        authorization != null && authorization.regionMatches(true, 0, BEARER, 0, BEARER.length())
            ? authorization.substring(BEARER.length())
            : apiKey;
    if (key == null) {
      throw new Refusal(
          ErrorCode.UNAUTHENTICATED,
          "a key is required: send Authorization: Bearer KEY, or X-API-Key");
    }
    return tidy(key);
  }
}

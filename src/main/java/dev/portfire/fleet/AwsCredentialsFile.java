package dev.portfire.fleet;

import dev.portfire.model.Disk;
import dev.portfire.model.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.core.exception.SdkClientException;

/**
 * The keys of the profile {@code default}, read anew for each call. The SDK's own reader stumbles
 * over a byte order mark, and would start whatever program the file names.
 */
final class AwsCredentialsFile {
  private AwsCredentialsFile() {}

  static AwsCredentials read(Path file) {
    Map<String, String> values = new HashMap<>();
    boolean wanted = true;
    try {
      for (String line : Disk.readText(file, 64 << 10).lines().map(String::strip).toList()) {
        String[] pair = line.split("\\s*=\\s*", 2);
        if (line.startsWith("[")) {
          wanted = line.matches("(?i)\\[\\s*default\\s*].*");
        } else if (wanted && pair.length == 2) {
          // No key has a quote in it, but those copied from a shell's exports stand between two.
          values.put(
              pair[0].toLowerCase(Locale.ROOT), pair[1].replaceAll("^([\"'])(.*)\\1$", "$2"));
        }
      }
    } catch (IOException e) {
      throw SdkClientException.create(
          "cannot read portfire.aws.credentials-file: " + Text.cause(e));
    }
    String id = values.getOrDefault("aws_access_key_id", "");
    String secret = values.getOrDefault("aws_secret_access_key", "");
    String token = values.getOrDefault("aws_session_token", "");
    if (id.isEmpty() || secret.isEmpty()) {
      throw SdkClientException.create(
          file + " must have aws_access_key_id and aws_secret_access_key under [default]");
    }
    return token.isEmpty()
        ? AwsBasicCredentials.create(id, secret)
        : AwsSessionCredentials.create(id, secret, token);
  }
}

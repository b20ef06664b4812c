package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.fleet.Aws;
import java.io.IOException;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.services.secretsmanager.SecretsManagerClient;

/** Reads the current version of a secret in AWS Secrets Manager. */
final class SecretsManager {
  private static final Pattern REFERENCE =
      Pattern.compile("([\\w/+=.@:-]{1,2048})(?:#(.{1,256}))?");

  private final @Nullable SecretsManagerClient client;

  SecretsManager(@Nullable Aws aws, Duration patience) {
    client = aws == null ? null : aws.client(SecretsManagerClient.builder(), patience);
  }

  String read(String reference) throws IOException {
    Matcher parts = REFERENCE.matcher(reference.strip());
    if (!parts.matches()) {
      throw new IOException("it must be a name or an ARN, like prod/github or prod/github#token");
    }
    if (client == null) {
      throw new IOException("portfire.aws.region is not set");
    }
    String value;
    try {
      value = client.getSecretValue(request -> request.secretId(parts.group(1))).secretString();
    } catch (SdkException e) {
      throw new IOException("AWS Secrets Manager: " + Aws.reason(e));
    }
    if (value == null) {
      throw new IOException("that secret is binary, and only text can be used");
    }
    return parts.group(2) == null ? value : fieldOf(value, parts.group(2));
  }

  /** A parser's complaint would quote the value. */
  private static String fieldOf(String json, String name) throws IOException {
    JsonNode field;
    try {
      field = GateJson.parse(json.getBytes(UTF_8)).path(name);
    } catch (Malformed notJson) {
      throw new IOException("that secret is not JSON, so it has no fields. Leave out the #");
    }
    if (!field.isTextual()) {
      throw new IOException("that secret has no text in that field");
    }
    return field.textValue();
  }
}

package dev.portfire.daemon;

import dev.portfire.fleet.Aws;
import dev.portfire.fleet.Bucket;
import java.net.URI;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the settings for S3 and for AWS Secrets Manager. */
record AwsSettings(Settings settings) {
  private static final Pattern BUCKET =
      Pattern.compile(
          "(?i:s3://)?([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?:/+([\\w.=-]+(?:/[\\w.=-]+)*)?/*)?");

  /** Without a region there is none. */
  Optional<Aws> forSecrets() {
    if (settings.text(Setting.AWS_SECRETS_ENDPOINT).isPresent()
        && settings.text(Setting.AWS_REGION).isEmpty()) {
      throw settings.unusable(Setting.AWS_SECRETS_ENDPOINT, "it needs " + Setting.AWS_REGION.key());
    }
    return settings.text(Setting.AWS_REGION).map(_ -> at(Setting.AWS_SECRETS_ENDPOINT));
  }

  Bucket.Address bucket() {
    Matcher parts = BUCKET.matcher(settings.text(Setting.S3_BUCKET).orElseThrow());
    if (!parts.matches()) {
      throw settings.wrong(Setting.S3_BUCKET.key(), "a bucket's name, or like s3://NAME/PREFIX");
    }
    if (settings.text(Setting.S3_ENDPOINT).isEmpty()
        && settings.text(Setting.AWS_REGION).isEmpty()) {
      throw settings.unusable(
          Setting.S3_BUCKET,
          "it needs "
              + Setting.AWS_REGION.key()
              + ", or "
              + Setting.S3_ENDPOINT.key()
              + " for another server than AWS's");
    }
    return new Bucket.Address(
        at(Setting.S3_ENDPOINT),
        parts.group(1),
        parts.group(2) == null ? "" : parts.group(2) + "/");
  }

  private Aws at(Setting endpoint) {
    String region = settings.text(Setting.AWS_REGION).orElse("us-east-1").toLowerCase(Locale.ROOT);
    if (!region.matches("[a-z0-9-]{1,63}")) {
      throw settings.wrong(Setting.AWS_REGION.key(), "like eu-west-1");
    }
    Optional<Path> credentials = settings.path(Setting.AWS_CREDENTIALS_FILE);
    boolean role = settings.flag(Setting.AWS_INSTANCE_ROLE, false);
    if (role && credentials.isPresent()) {
      throw settings.unusable(
          Setting.AWS_CREDENTIALS_FILE,
          Setting.AWS_INSTANCE_ROLE.key() + " is set too. Choose one");
    }
    return new Aws(
        region,
        settings.text(endpoint).map(text -> urlOf(endpoint, text)).orElse(null),
        credentials.orElse(null),
        role);
  }

  private URI urlOf(Setting setting, String text) {
    String url = text.toLowerCase(Locale.ROOT).replaceFirst("/$", "");
    if (!url.matches("https?://([a-z0-9][a-z0-9.-]*|\\[[0-9a-f:]+])(:[0-9]{1,5})?")) {
      throw settings.wrong(setting.key(), "like https://s3.example.net:8333");
    }
    return URI.create(url);
  }
}

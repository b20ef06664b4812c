package dev.portfire.daemon;

import dev.portfire.gate.Certificates;
import dev.portfire.gate.GateOptions;
import dev.portfire.model.Disk;
import dev.portfire.model.Patience;
import dev.portfire.model.Text;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Reads the gate's settings, and refuses those that are wrong. */
record GateSettings(Settings settings) {
  private static final List<String> FILE_TYPES =
      List.of(
          "txt", "md", "csv", "tsv", "json", "jsonl", "xml", "yaml", "yml", "html", "pdf", "png",
          "jpg", "jpeg");

  GateOptions options(Patience patience) {
    List<String> types =
        words(Setting.TOOLS_FILE_TYPES).stream()
            .map(type -> type.replaceFirst("^\\*?\\.", "").toLowerCase(Locale.ROOT))
            .toList();
    return new GateOptions(
        checked(
            Setting.EGRESS_ALLOW_PRIVATE,
            () -> GateOptions.Ranges.ofAddresses(words(Setting.EGRESS_ALLOW_PRIVATE))),
        settings.path(Setting.EGRESS_CA_FILE).map(this::authorities).orElse(List.of()),
        settings.text(Setting.EGRESS_PROXY).map(this::proxy).orElse(null),
        settings.text(Setting.VAULT_ADDRESS).map(this::vault).orElse(null),
        directories(Setting.SECRETS_DIRECTORIES),
        settings.variable("CREDENTIALS_DIRECTORY").orElse(null),
        new GateOptions.ReadableFiles(
            directories(Setting.TOOLS_DIRECTORIES),
            types.isEmpty() ? FILE_TYPES : types,
            (int) settings.number(Setting.TOOLS_FILE_BYTES, 1 << 20, 1, 4 << 20)),
        Duration.ofMillis(settings.number(Setting.APPROVALS_WAIT_MS, 600_000, 1, 86_400_000)),
        patience,
        new AwsSettings(settings).forSecrets().orElse(null));
  }

  private List<String> split(Setting setting, String between) {
    return settings.text(setting).stream()
        .flatMap(text -> Stream.of(text.split(between, -1)))
        .map(String::strip)
        .filter(word -> !word.isEmpty())
        .toList();
  }

  private List<String> words(Setting setting) {
    return split(setting, "[,\\s]+");
  }

  private <T> T checked(Setting setting, Supplier<T> reader) {
    try {
      return reader.get();
    } catch (IllegalArgumentException e) {
      throw settings.unusable(setting, Text.cause(e));
    }
  }

  private List<Path> directories(Setting setting) {
    List<String> names = split(setting, ",");
    if (!names.stream().allMatch(name -> name.startsWith("/"))) {
      throw settings.wrong(setting.key(), "absolute paths with commas between them");
    }
    return names.stream().map(name -> Path.of(name).normalize()).toList();
  }

  private List<X509Certificate> authorities(Path file) {
    try {
      return Certificates.parse(Disk.readText(file, 512 << 10));
    } catch (IOException | CertificateException e) {
      throw settings.unusable(Setting.EGRESS_CA_FILE, Text.cause(e));
    }
  }

  /** The complaint does not quote it, since it may hold a password. */
  private GateOptions.Proxy proxy(String text) {
    URI address;
    try {
      address = new URI(text);
    } catch (URISyntaxException e) {
      address = URI.create("");
    }
    if (!"http".equalsIgnoreCase(address.getScheme())
        || address.getHost() == null
        || address.getPort() > 65_535) {
      throw settings.unusable(
          Setting.EGRESS_PROXY,
          "it must be like http://proxy.example.com:3128, with USER:PASSWORD@ escaped as in a URL");
    }
    return new GateOptions.Proxy(
        address,
        checked(
            Setting.EGRESS_PROXY_BYPASS,
            () -> GateOptions.Ranges.ofHosts(words(Setting.EGRESS_PROXY_BYPASS))),
        settings.flag(Setting.EGRESS_PROXY_RESOLVES, false));
  }

  private GateOptions.VaultAccess vault(String address) {
    Optional<String> token = settings.text(Setting.VAULT_TOKEN);
    Optional<Path> file = settings.path(Setting.VAULT_TOKEN_FILE);
    if (token.isPresent() == file.isPresent()) {
      throw settings.unusable(
          Setting.VAULT_ADDRESS,
          "it needs one of "
              + Setting.VAULT_TOKEN.key()
              + " and "
              + Setting.VAULT_TOKEN_FILE.key());
    }
    return checked(
        Setting.VAULT_ADDRESS,
        () ->
            new GateOptions.VaultAccess(
                address,
                () ->
                    file.isPresent() ? Disk.readText(file.get(), 16 << 10) : token.orElseThrow()));
  }
}

package dev.portfire.daemon;

import dev.portfire.console.ConsoleOptions;
import dev.portfire.console.Roles;
import dev.portfire.gate.Certificates;
import dev.portfire.model.Disk;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads the settings of the console. Nothing here calls the provider. */
record ConsoleSettings(Settings settings) {
  private static final String ADDRESS =
      "(https://[\\w.\\[\\]:-]+|http://(localhost|127\\.0\\.0\\.1|\\[::1])(:[0-9]+)?)(/[\\w./~-]*)?";

  ConsoleOptions options() {
    boolean oidc =
        EnumSet.range(Setting.OIDC_ISSUER, Setting.OIDC_CA_FILE).stream()
            .anyMatch(setting -> settings.text(setting).isPresent());
    return new ConsoleOptions(
        settings.flag(Setting.CONSOLE_ENABLED, true),
        Duration.ofMinutes(settings.number(Setting.CONSOLE_SESSION_MINUTES, 720, 1, 43_200)),
        oidc ? Optional.of(oidc()) : Optional.empty());
  }

  private ConsoleOptions.Oidc oidc() {
    return new ConsoleOptions.Oidc(
        address(Setting.OIDC_ISSUER),
        required(Setting.OIDC_CLIENT_ID),
        read(Setting.OIDC_CLIENT_SECRET_FILE).map(String::strip),
        URI.create(address(Setting.CONSOLE_URL).toString().replaceFirst("/*$", "/")),
        Stream.of(
                ("openid " + settings.text(Setting.OIDC_SCOPES).orElse("profile email"))
                    .split("[,\\s]+", -1))
            .filter(word -> !word.isEmpty())
            .distinct()
            .toList(),
        settings.text(Setting.OIDC_ROLES_CLAIM).orElse("groups"),
        roles(),
        read(Setting.OIDC_CA_FILE).map(this::authorities).orElse(List.of()));
  }

  private String required(Setting setting) {
    return settings
        .text(setting)
        .orElseThrow(
            () ->
                new SetupException("signing in by OpenID Connect needs " + setting.key() + " too"));
  }

  private URI address(Setting setting) {
    try {
      if (required(setting).matches(ADDRESS)) {
        return new URI(required(setting));
      }
    } catch (URISyntaxException e) {
      // It is refused as any other.
    }
    throw settings.wrong(setting.key(), "like https://example.com/path, or on the loopback");
  }

  private Roles roles() {
    try {
      return Roles.parse(required(Setting.OIDC_ROLES));
    } catch (Refusal e) {
      throw settings.unusable(Setting.OIDC_ROLES, e.getMessage());
    }
  }

  private Optional<String> read(Setting setting) {
    return settings
        .path(setting)
        .map(
            file -> {
              try {
                String text = Disk.readText(file, 512 << 10);
                if (text.isBlank()) {
                  throw settings.unusable(setting, "it is empty");
                }
                return text;
              } catch (IOException e) {
                throw settings.unusable(setting, Text.cause(e));
              }
            });
  }

  private List<X509Certificate> authorities(String pem) {
    try {
      return Certificates.parse(pem);
    } catch (CertificateException e) {
      throw settings.unusable(Setting.OIDC_CA_FILE, Text.cause(e));
    }
  }
}

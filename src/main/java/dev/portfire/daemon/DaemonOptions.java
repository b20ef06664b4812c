package dev.portfire.daemon;

import dev.portfire.model.SetupException;
import java.time.Duration;
import java.util.Optional;

/** The settings of the daemon around the engine, all checked before anything is touched. */
public record DaemonOptions(
    Listen listen,
    Optional<Tls> tls,
    Duration drain,
    boolean jsonLogs,
    Optional<String> tracingEndpoint,
    long tracingPercent) {
  static DaemonOptions of(Settings settings, Optional<String> address) {
    Listen listen =
        address
            .or(() -> settings.text(Setting.LISTEN).map(text -> checked(settings, text)))
            .map(Listen::parse)
            .orElse(Listen.parse(Listen.DEFAULT));
    Optional<Tls> tls = Tls.of(settings);
    requirePrivacy(settings, listen, tls);
    Optional<String> endpoint = settings.text(Setting.TRACING_ENDPOINT);
    if (endpoint
        .filter(url -> !url.matches("https?://[\\w.:\\[\\]-]+(/[\\w./~-]*)?"))
        .isPresent()) {
      throw settings.wrong(Setting.TRACING_ENDPOINT.key(), "like http://127.0.0.1:4318/v1/traces");
    }
    return new DaemonOptions(
        listen,
        tls,
        Duration.ofMillis(settings.number(Setting.DRAIN_MS, 60_000, 0, 86_400_000)),
        settings.choice(Setting.LOG_FORMAT, "text", "json").equals("json"),
        endpoint,
        settings.number(Setting.TRACING_SAMPLE_PERCENT, 100, 0, 100));
  }

  static void requirePrivacy(Settings settings, Listen listen, Optional<Tls> tls) {
    if (!settings.flag(Setting.LISTEN_INSECURE, false) && tls.isEmpty() && !listen.isLoopback()) {
      throw new SetupException(
          "%s is beyond loopback, where keys and code would travel unencrypted. Set %s and %s, or %s=true"
              .formatted(
                  listen.host(),
                  Setting.TLS_CERTIFICATE.key(),
                  Setting.TLS_KEY.key(),
                  Setting.LISTEN_INSECURE.key()));
    }
  }

  private static String checked(Settings settings, String address) {
    try {
      Listen.parse(address);
      return address;
    } catch (SetupException e) {
      throw settings.wrong(Setting.LISTEN.key(), "like " + Listen.DEFAULT + " or [::1]:7411");
    }
  }

  /** Throws what would stop a daemon's start with these settings. */
  public static void check(Settings settings) {
    PortsListener.of(settings, of(settings, Optional.empty()).tls());
    EngineOptions.of(settings);
    new ConsoleSettings(settings).options();
  }
}

package dev.portfire.daemon;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.fleet.Bucket;
import dev.portfire.fleet.Member;
import dev.portfire.fleet.Peers;
import dev.portfire.fleet.Strongbox;
import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.store.Postgres;
import dev.portfire.store.PostgresAddress;
import dev.portfire.store.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The settings that make a host one of a fleet, all checked before anything is touched. */
public record FleetOptions(
    PostgresAddress database,
    int connections,
    Bucket.Address bucket,
    Strongbox strongbox,
    Member member,
    long cacheMib) {
  private static final List<Setting> NEEDED =
      List.of(Setting.STORE_URL, Setting.S3_BUCKET, Setting.FLEET_KEY_FILE, Setting.FLEET_ADDRESS);
  private static final int USUAL_PORT = 7412;

  /** Empty for a single host. */
  public static Optional<FleetOptions> of(Settings settings) {
    List<String> missing =
        NEEDED.stream().filter(each -> settings.text(each).isEmpty()).map(Setting::key).toList();
    if (missing.size() == NEEDED.size()) {
      return Optional.empty();
    }
    if (!missing.isEmpty()) {
      throw new SetupException(
          "a host of a fleet also needs " + String.join(", ", missing) + ". See docs/fleet.md");
    }
    return Optional.of(
        new FleetOptions(
            databaseOf(settings).orElseThrow(),
            (int) settings.number(Setting.STORE_CONNECTIONS, 8, 3, 1000),
            new AwsSettings(settings).bucket(),
            strongboxOf(settings),
            memberOf(settings),
            settings.number(Setting.FLEET_CACHE_MIB, 51_200, 0, 1 << 30)));
  }

  public static FleetOptions require(Settings settings) {
    return of(settings)
        .orElseThrow(
            () ->
                new SetupException(
                    "set portfire.store.url and the fleet's other settings first. See"
                        + " docs/fleet.md"));
  }

  public void replaceAdminKey() {
    try (Store store = Postgres.openExisting(database)) {
      store.write(transaction -> SharedFiles.replaceAdminKey(transaction, strongbox));
    }
  }

  /** The complaint does not quote it, since it may hold a password. */
  public static Optional<PostgresAddress> databaseOf(Settings settings) {
    try {
      return settings
          .text(Setting.STORE_URL)
          .map(
              url ->
                  new PostgresAddress(
                      url, contentOf(settings, Setting.STORE_PASSWORD_FILE).orElse(null)));
    } catch (IllegalArgumentException e) {
      throw settings.unusable(Setting.STORE_URL, String.valueOf(e.getMessage()));
    }
  }

  private static Optional<String> contentOf(Settings settings, Setting file) {
    try {
      Optional<Path> path = settings.path(file);
      return path.isEmpty()
          ? Optional.empty()
          : Optional.of(Disk.readText(path.get(), 4096).strip());
    } catch (IOException e) {
      throw settings.unusable(file, Text.cause(e));
    }
  }

  private static Strongbox strongboxOf(Settings settings) {
    try {
      return new Strongbox(contentOf(settings, Setting.FLEET_KEY_FILE).orElseThrow());
    } catch (IllegalArgumentException e) {
      throw settings.unusable(Setting.FLEET_KEY_FILE, Text.cause(e));
    }
  }

  private static Member memberOf(Settings settings) {
    String text = settings.text(Setting.FLEET_ADDRESS).orElseThrow();
    Listen address;
    try {
      address = Listen.parse(text.matches(".*:[0-9]+") ? text : text + ":" + USUAL_PORT);
    } catch (SetupException e) {
      address = new Listen("", 0);
    }
    if (address.port() < 1
        || address.port() > 65_535 - Peers.BALANCER_PORT
        || address.host().matches("0\\.0\\.0\\.0|[0:]+")) {
      throw settings.wrong(
          Setting.FLEET_ADDRESS.key(),
          "this host's own address, as the others reach it, like 10.0.0.11 or [fd00::11]:7412");
    }
    return new Member(
        nameOf(settings),
        address.host(),
        address.port(),
        requireNonNullElse(FleetOptions.class.getPackage().getImplementationVersion(), ""),
        List.of(),
        Duration.ofMillis(settings.number(Setting.FLEET_LEASE_MS, 30_000, 3000, 3_600_000)));
  }

  /** The machine's own by default. */
  public static String nameOf(Settings settings) {
    Optional<String> given =
        settings.text(Setting.FLEET_NAME).map(name -> name.toLowerCase(Locale.ROOT));
    if (given.filter(name -> !name.matches("[a-z0-9][a-z0-9._-]{0,62}")).isPresent()) {
      throw settings.wrong(
          Setting.FLEET_NAME.key(), "1 to 63 letters, digits, dots, hyphens and underscores");
    }
    try {
      return given.isPresent()
          ? given.get()
          : Files.readString(Path.of("/proc/sys/kernel/hostname"))
              .strip()
              .toLowerCase(Locale.ROOT)
              .replaceAll("[^a-z0-9._-]", "-");
    } catch (IOException e) {
      throw new SetupException(
          "this machine's name cannot be read. Set " + Setting.FLEET_NAME.key(), e);
    }
  }
}

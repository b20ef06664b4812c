package dev.portfire.daemon;

import static java.util.Objects.requireNonNull;

import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.tenant.LimitPolicy;
import dev.portfire.vmm.Runtimes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.logging.Logger;

/**
 * The settings' values. A system property wins over its variable, and that over the file. An empty
 * value is no value.
 */
public final class Settings {
  /** A value, and where it came from. */
  record Value(String text, String source) {}

  private final Map<String, String> environment;
  private final Map<String, Value> values = new HashMap<>();

  public Settings(Map<String, String> environment, Properties properties) {
    this.environment = environment;
    environment.forEach(this::take);
    for (String name : properties.stringPropertyNames()) {
      take(Setting.variableOf(name), properties.getProperty(name));
    }
    file().map(ConfigFile::read).ifPresent(file -> file.forEach(values::putIfAbsent));
  }

  public static Settings ofProcess() {
    return new Settings(System.getenv(), System.getProperties());
  }

  private void take(String variable, String value) {
    if (variable.startsWith("PORTFIRE_") && !value.isBlank()) {
      values.put(variable, new Value(value.strip(), variable));
    }
  }

  /** One that is named must be there. */
  public Optional<Path> file() {
    return path(Setting.CONFIG)
        .or(
            () ->
                Optional.of(xdg("XDG_CONFIG_HOME", ".config").resolve("portfire.conf"))
                    .filter(Files::exists));
  }

  public Optional<String> text(Setting setting) {
    return Optional.ofNullable(values.get(setting.variable())).map(Value::text);
  }

  /** A relative path in the file is relative to the file. */
  public Optional<Path> path(Setting setting) {
    return Optional.ofNullable(values.get(setting.variable()))
        .map(
            value ->
                value.source().equals(setting.variable())
                    ? absolute(value.text())
                    : file().orElseThrow().resolveSibling(value.text()));
  }

  private static Path absolute(String path) {
    return Path.of(path).toAbsolutePath();
  }

  public Home home() {
    Path path = path(Setting.HOME).orElseGet(() -> xdg("XDG_STATE_HOME", ".local/state"));
    return new Home(path, path(Setting.AUDIT_DIRECTORY).orElse(path.resolve("audit")));
  }

  public Path cache() {
    return path(Setting.CACHE).orElseGet(() -> xdg("XDG_CACHE_HOME", ".cache"));
  }

  private Path xdg(String variable, String underHome) {
    return variable(variable)
        .orElseGet(
            () ->
                variable("HOME")
                    .orElseGet(() -> absolute(System.getProperty("user.home")))
                    .resolve(underHome))
        .resolve("portfire");
  }

  Optional<Path> variable(String name) {
    return Optional.ofNullable(environment.get(name))
        .filter(value -> !value.isBlank())
        .map(Settings::absolute);
  }

  /** Where the built guest and helper are. */
  public Path app() {
    return path(Setting.APP)
        .orElseThrow(
            () -> new SetupException("start Portfire with ./portfire, which builds the guest"));
  }

  /** The setting may name the binary or its directory. A package may have brought its own. */
  public Optional<Path> firecracker() {
    return path(Setting.FIRECRACKER_PATH)
        .or(() -> variable("FIRECRACKER_DIR"))
        .or(() -> path(Setting.APP).filter(app -> Files.exists(app.resolve("firecracker"))))
        .map(path -> Files.isRegularFile(path) ? path.getParent() : path);
  }

  public Duration auditRetention() {
    return Duration.ofDays(number(Setting.AUDIT_RETENTION_DAYS, 365, 1, 36_500));
  }

  Set<Isolation> isolations() {
    List<String> words =
        List.of(
                text(Setting.ISOLATION_ENABLED)
                    .orElse("")
                    .toLowerCase(Locale.ROOT)
                    .split("[,\\s]+", -1))
            .stream()
            .filter(word -> !word.isEmpty())
            .distinct()
            .toList();
    Set<Isolation> levels = EnumSet.allOf(Isolation.class);
    if (text(Setting.ISOLATION_ENABLED).isEmpty()) {
      levels.removeAll(Runtimes.LEVELS);
    } else {
      levels.removeIf(level -> !words.contains(level.word()));
      if (levels.isEmpty() || levels.size() < words.size()) {
        throw wrong(
            Setting.ISOLATION_ENABLED.key(),
            "a list of microvm, microvm-unjailed, gvisor, container and emulated");
      }
    }
    return levels;
  }

  /** One of the words, of which the first is the default. */
  String choice(Setting setting, String... words) {
    String word = text(setting).orElse(words[0]).toLowerCase(Locale.ROOT);
    if (!List.of(words).contains(word)) {
      throw wrong(setting.key(), String.join(" or ", words));
    }
    return word;
  }

  boolean flag(Setting setting, boolean otherwise) {
    return Boolean.parseBoolean(
        choice(setting, Boolean.toString(otherwise), Boolean.toString(!otherwise)));
  }

  /** A built-in default gives way to a lower ceiling. One that the operator set does not. */
  LimitPolicy limits() {
    Limits ceilings =
        Limits.of(
            limit ->
                number(
                    Setting.keyOf("ceiling", limit),
                    limit.builtInCeiling(),
                    limit.floor(),
                    limit.highestCeiling()));
    return new LimitPolicy(
        Limits.of(
            limit -> {
              long ceiling = ceilings.get(limit);
              boolean unlimitedUnderCeiling =
                  limit == Limit.CPU_MS
                      && values.containsKey(Setting.variableOf(Setting.keyOf("ceiling", limit)));
              return number(
                  Setting.keyOf("default", limit),
                  unlimitedUnderCeiling ? ceiling : Math.min(limit.builtInDefault(), ceiling),
                  limit.floor(),
                  ceiling);
            }),
        ceilings);
  }

  long number(Setting setting, long otherwise, long least, long most) {
    return number(setting.key(), otherwise, least, most);
  }

  private long number(String key, long otherwise, long least, long most) {
    Value value = values.get(Setting.variableOf(key));
    if (value == null) {
      return otherwise;
    }
    long number = value.text().matches("[0-9]{1,18}") ? Long.parseLong(value.text()) : -1;
    if (number < least || number > most) {
      throw wrong(key, "a whole number from " + least + " to " + most);
    }
    return number;
  }

  SetupException wrong(String key, String expected) {
    Value value = requireNonNull(values.get(Setting.variableOf(key)));
    return new SetupException(
        "%s (%s) must be %s, not %s"
            .formatted(key, value.source(), expected, Text.quote(value.text())));
  }

  /** Without its value, which may be secret. */
  SetupException unusable(Setting setting, String reason) {
    return new SetupException(
        "%s (%s) cannot be used: %s"
            .formatted(
                setting.key(), requireNonNull(values.get(setting.variable())).source(), reason));
  }

  /** A misspelt variable stops the start. A name like none of ours may be another program's. */
  void checkNames() {
    for (String name :
        values.keySet().stream()
            .filter(name -> Setting.keyOfVariable(name).isEmpty())
            .sorted()
            .toList()) {
      if (Setting.looksMisspelt(name)) {
        throw new SetupException(
            Text.quote(name)
                + " is not a setting. Did you mean "
                + Setting.variableOf(Setting.nearestKey(name))
                + "?");
      }
      Logger.getLogger(Settings.class.getName())
          .warning(Text.quote(name) + " is not a setting, and is ignored");
    }
  }
}

package dev.portfire.daemon;

import static java.util.stream.Collectors.toSet;

import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.LimitPolicy;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.logging.Logger;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** The settings' values. A system property wins over its variable; an empty value is no value. */
public final class Settings {
  private static final String PREFIX = "PORTFIRE_";

  private final Map<String, String> environment;
  private final Map<String, String> values = new HashMap<>();

  public Settings(Map<String, String> environment, Properties properties) {
    this.environment = environment;
    environment.forEach(this::take);
    for (String name : properties.stringPropertyNames()) {
      take(Setting.variableOf(name), properties.getProperty(name));
    }
  }

  public static Settings ofProcess() {
    return new Settings(System.getenv(), System.getProperties());
  }

  private void take(String variable, String value) {
    if (variable.startsWith(PREFIX) && !value.isBlank()) {
      values.put(variable, value.strip());
    }
  }

  public Optional<String> text(Setting setting) {
    return Optional.ofNullable(values.get(setting.variable()));
  }

  Optional<Path> path(Setting setting) {
    return text(setting).map(Settings::absolute);
  }

  private static Path absolute(String path) {
    return Path.of(path).toAbsolutePath();
  }

  public Home home() {
    return new Home(path(Setting.HOME).orElseGet(() -> xdg("XDG_STATE_HOME", ".local/state")));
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

  private Optional<Path> variable(String name) {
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

  /** The setting may name the binary or its directory. */
  public Optional<Path> firecracker() {
    return path(Setting.FIRECRACKER_PATH)
        .or(() -> variable("FIRECRACKER_DIR"))
        .map(path -> Files.isRegularFile(path) ? path.getParent() : path);
  }

  Set<Isolation> isolations() {
    return text(Setting.ISOLATION_ENABLED)
        .map(
            list ->
                Arrays.stream(list.split("[,\\s]+", -1))
                    .filter(word -> !word.isEmpty())
                    .map(
                        word ->
                            Arrays.stream(Isolation.values())
                                .filter(level -> level.word().equalsIgnoreCase(word))
                                .findFirst()
                                .orElseThrow(
                                    () ->
                                        wrong(
                                            Setting.ISOLATION_ENABLED.key(),
                                            word,
                                            "a list of microvm, microvm-unjailed and emulated")))
                    .collect(toSet()))
        .orElse(EnumSet.allOf(Isolation.class));
  }

  boolean useSnapshots() {
    String value = text(Setting.SNAPSHOTS_ENABLED).orElse("true");
    if (!value.matches("(?i)true|false")) {
      throw wrong(Setting.SNAPSHOTS_ENABLED.key(), value, "true or false");
    }
    return Boolean.parseBoolean(value);
  }

  Patience patience() {
    return new Patience((int) number(Setting.PATIENCE.key(), 1, 1, 100));
  }

  int poolSize() {
    return (int) number(Setting.POOL_SIZE.key(), 4, 0, 10_000);
  }

  Admission.Capacity capacity() {
    long hostMib =
        ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class)
                .getTotalMemorySize()
            >> 20;
    return new Admission.Capacity(
        (int)
            number(
                Setting.CAPACITY_RUNS.key(),
                4L * Runtime.getRuntime().availableProcessors(),
                1,
                100_000),
        number(Setting.CAPACITY_MEMORY_MIB.key(), hostMib * 3 / 4, 1, 1L << 30),
        (int) number(Setting.QUEUE_SIZE.key(), 256, 0, 100_000),
        Duration.ofMillis(number(Setting.QUEUE_WAIT_MS.key(), 120_000, 1, 3_600_000)));
  }

  long queueBytes() {
    return number(Setting.QUEUE_MIB.key(), 256, 1, 1 << 20) << 20;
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

  private long number(String key, long otherwise, long least, long most) {
    String value = values.get(Setting.variableOf(key));
    if (value == null) {
      return otherwise;
    }
    if (!value.matches("[0-9]{1,18}")
        || Long.parseLong(value) < least
        || Long.parseLong(value) > most) {
      throw wrong(key, value, "a whole number from " + least + " to " + most);
    }
    return Long.parseLong(value);
  }

  private static SetupException wrong(String key, String value, String expected) {
    return new SetupException(
        "%s (%s) must be %s, not %s"
            .formatted(key, Setting.variableOf(key), expected, Text.quote(value)));
  }

  /** A misspelt setting stops the start. A name like none of ours may be another program's. */
  void checkNames() {
    List<String> known = Setting.allKeys().stream().map(Setting::variableOf).toList();
    for (String name :
        values.keySet().stream().filter(name -> !known.contains(name)).sorted().toList()) {
      List<String> relatives =
          known.stream().filter(other -> firstWord(other).equals(firstWord(name))).toList();
      String nearest =
          Collections.min(
              relatives.isEmpty() ? known : relatives,
              Comparator.comparingInt(candidate -> distance(name, candidate)));
      int typos = distance(name, nearest);
      if (typos <= (nearest.length() - PREFIX.length()) / 3 || !relatives.isEmpty()) {
        throw new SetupException(
            Text.quote(name) + " is not a setting. Did you mean " + nearest + "?");
      }
      Logger.getLogger(Settings.class.getName())
          .warning(Text.quote(name) + " is not a setting, and is ignored");
    }
  }

  private static String firstWord(String variable) {
    return variable.split("_", 3)[1];
  }

  private static int distance(String one, String other) {
    return LevenshteinDistance.getDefaultInstance().apply(one, other);
  }
}

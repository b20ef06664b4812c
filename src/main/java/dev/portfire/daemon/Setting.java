package dev.portfire.daemon;

import dev.portfire.model.Limit;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Every setting, but for the limits' defaults and ceilings. docs/settings.md describes them. */
public enum Setting {
  HOME("home"),
  CACHE("cache"),
  LISTEN("listen"),
  URL("url"),
  KEY("key"),
  APP("app"),
  LAUNCHER("launcher"),
  JAVA_OPTIONS("java-options"),
  DEBIAN_MIRROR("debian.mirror"),
  ISOLATION_ENABLED("isolation.enabled"),
  FIRECRACKER_PATH("firecracker.path"),
  QEMU_PATH("qemu.path"),
  HELPER_SOCKET("helper.socket"),
  POOL_SIZE("pool.size"),
  SNAPSHOTS_ENABLED("snapshots.enabled"),
  CAPACITY_RUNS("capacity.runs"),
  CAPACITY_MEMORY_MIB("capacity.memory-mib"),
  QUEUE_SIZE("queue.size"),
  QUEUE_MIB("queue.mib"),
  QUEUE_WAIT_MS("queue.wait-ms"),
  PATIENCE("patience");

  private final String key;

  Setting(String key) {
    this.key = "portfire." + key;
  }

  public String key() {
    return key;
  }

  public String variable() {
    return variableOf(key);
  }

  static String variableOf(String key) {
    return key.toUpperCase(Locale.ROOT).replace('.', '_').replace('-', '_');
  }

  /** The kind is {@code default} or {@code ceiling}. */
  static String keyOf(String kind, Limit limit) {
    return "portfire.limits." + kind + "." + limit.word().replace('_', '-');
  }

  static List<String> allKeys() {
    return Stream.concat(
            Arrays.stream(values()).map(Setting::key),
            Stream.of("default", "ceiling")
                .flatMap(kind -> Arrays.stream(Limit.values()).map(limit -> keyOf(kind, limit))))
        .toList();
  }
}

package dev.portfire.daemon;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.portfire.model.Isolation;
import dev.portfire.model.Level;
import dev.portfire.model.Levels;
import dev.portfire.model.SetupException;
import dev.portfire.model.Undo;
import dev.portfire.vmm.Backend;
import dev.portfire.vmm.Backends;
import dev.portfire.vmm.Owner;
import dev.portfire.vmm.Runtimes;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The back ends that the operator lists and the host offers. One of them at most has VMs. */
public final class Isolations implements Closeable {
  private static final String UNLISTED = "portfire.isolation.enabled does not list it";

  private final Undo parts;
  private final Map<Isolation, Backend> backends = new EnumMap<>(Isolation.class);
  private final Levels levels;

  /** A runtime that is listed must start. VMs may be missing, if something else is there. */
  Isolations(EngineOptions options, Path home, Owner owner) throws IOException {
    Backends.Options common = options.backend();
    List<Isolation> runtimes =
        Runtimes.LEVELS.stream().filter(common.enabled()::contains).sorted().toList();
    try (var undo = new Undo()) {
      if (runtimes.isEmpty() || Backends.offersVms(common)) {
        Backend vms = undo.own(Backends.start(common, home, owner));
        backends.put(vms.isolation(), vms);
      }
      for (Isolation level : runtimes) {
        backends.put(
            level,
            undo.own(
                Runtimes.start(
                    level, common, options.runtimes(), home, owner, backends.isEmpty())));
      }
      List<Level> offered =
          backends.values().stream()
              .map(each -> new Level(each.isolation(), each.description(), each.lacks()))
              .toList();
      Isolation usual = requireNonNullElse(options.usual(), offered.getFirst().isolation());
      Map<Isolation, String> obstacles = obstacles(options, backends.keySet());
      if (!backends.containsKey(usual)) {
        throw new SetupException(
            "%s is %s, which is not offered: %s"
                .formatted(Setting.ISOLATION_DEFAULT.key(), usual.word(), obstacles.get(usual)));
      }
      levels = new Levels(offered, usual, obstacles);
      parts = undo.handOver();
    }
  }

  private static Map<Isolation, String> obstacles(EngineOptions options, Set<Isolation> offered)
      throws IOException {
    Map<Isolation, String> reasons = new EnumMap<>(Isolation.class);
    for (Isolation level : EnumSet.complementOf(EnumSet.copyOf(offered))) {
      reasons.put(level, obstacle(level, options).orElse("a stronger VM is offered in its place"));
    }
    return reasons;
  }

  /** Why this host could not offer it, whatever the operator lists. */
  public static Optional<String> hostObstacle(Isolation level, Settings settings)
      throws IOException {
    return hostObstacle(level, EngineOptions.of(settings));
  }

  private static Optional<String> hostObstacle(Isolation level, EngineOptions options)
      throws IOException {
    return Runtimes.LEVELS.contains(level)
        ? Runtimes.obstacle(level, options.backend(), options.runtimes().programs())
        : Backends.obstacle(level, options.backend());
  }

  private static Optional<String> obstacle(Isolation level, EngineOptions options)
      throws IOException {
    Optional<String> host = hostObstacle(level, options);
    return options.backend().enabled().contains(level)
        ? host
        : Optional.of(UNLISTED + host.map(reason -> ", and " + reason).orElse(""));
  }

  /** Why each level would not be offered with these settings. It starts nothing. */
  public static Map<Isolation, String> survey(Settings settings) throws IOException {
    EngineOptions options = EngineOptions.of(settings);
    Set<Isolation> offered = EnumSet.noneOf(Isolation.class);
    for (Isolation level : Isolation.values()) {
      if (obstacle(level, options).isEmpty()
          && (Runtimes.LEVELS.contains(level) || Runtimes.LEVELS.containsAll(offered))) {
        offered.add(level);
      }
    }
    return obstacles(options, offered);
  }

  /** The runtimes that are listed and would stop a start, with the reasons. */
  public static Map<Isolation, String> unstartable(Settings settings) throws IOException {
    Map<Isolation, String> reasons = new EnumMap<>(survey(settings));
    reasons.keySet().retainAll(Runtimes.LEVELS);
    reasons.keySet().retainAll(settings.isolations());
    return reasons;
  }

  Levels levels() {
    return levels;
  }

  Backend usual() {
    return requireNonNull(backends.get(levels.usual()));
  }

  Map<Isolation, Backend> backends() {
    return backends;
  }

  /** For the log: the usual one first. */
  String description() {
    return levels.offered().stream()
        .sorted(Comparator.comparing(level -> level.isolation() != levels.usual()))
        .map(level -> level.isolation().word() + " (" + level.description() + ")")
        .collect(joining("; "));
  }

  @Override
  public void close() {
    parts.close();
  }
}

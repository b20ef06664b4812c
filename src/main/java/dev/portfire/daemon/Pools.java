package dev.portfire.daemon;

import static java.util.Objects.requireNonNull;

import dev.portfire.model.Isolation;
import dev.portfire.model.Level;
import dev.portfire.model.Levels;
import dev.portfire.model.Limits;
import dev.portfire.model.Shape;
import dev.portfire.model.Undo;
import dev.portfire.pool.Guests;
import dev.portfire.pool.Pool;
import dev.portfire.pool.PoolSize;
import dev.portfire.pool.WritableGuests;
import dev.portfire.template.Template;
import dev.portfire.vmm.Blank;
import dev.portfire.vmm.Owner;
import java.io.Closeable;
import java.io.IOException;
import java.util.EnumMap;
import java.util.Map;

/**
 * The guests of each level of isolation. Each has a pool for runs, and the usual one for sandboxes.
 */
final class Pools implements Closeable {
  private final Undo parts;
  private final Map<Isolation, Guests> guests = new EnumMap<>(Isolation.class);
  private final Map<Isolation, Pool> forRuns = new EnumMap<>(Isolation.class);
  private final Map<Isolation, WritableGuests> writable = new EnumMap<>(Isolation.class);
  private final long placeMib;

  Pools(Isolations isolations, Settings settings, EngineOptions options, Template base, Owner owner)
      throws IOException {
    Limits defaults = options.limits().defaults();
    Levels levels = isolations.levels();
    placeMib =
        isolations.backends().values().stream()
            .mapToLong(backend -> backend.hostMib(Shape.of(defaults)))
            .sum();
    try (var undo = new Undo()) {
      for (Level level : levels.offered()) {
        Isolation isolation = level.isolation();
        var own =
            new Guests(
                requireNonNull(isolations.backends().get(isolation)),
                options.useSnapshots(),
                settings.home().path(),
                owner,
                defaults,
                options.patience());
        guests.put(isolation, own);
        var size =
            new PoolSize(
                options.sizing().poolSize(placeMib),
                options.sizing().poolMaxSize(placeMib),
                System::nanoTime);
        forRuns.put(isolation, undo.own(new Pool(own, base, defaults, size)));
        writable.put(
            isolation,
            undo.own(
                new WritableGuests(
                    own,
                    new Blank(settings.app().resolve("blank.ext4.gz")),
                    base,
                    options.sandboxes().options().usual(level),
                    isolation == levels.usual() ? options.sandboxes().poolSize() : 0)));
      }
      parts = undo.handOver();
    }
  }

  /** What one place in every pool takes of the host's memory. */
  long placeMib() {
    return placeMib;
  }

  Map<Isolation, Guests> guests() {
    return guests;
  }

  Map<Isolation, Pool> forRuns() {
    return forRuns;
  }

  Map<Isolation, WritableGuests> writable() {
    return writable;
  }

  void keepFilled(Runnable onReadiness) {
    forRuns.values().forEach(pool -> pool.keepFilled(onReadiness));
  }

  boolean isReady() {
    return forRuns.values().stream().allMatch(Pool::isReady);
  }

  @Override
  public void close() {
    parts.close();
  }
}

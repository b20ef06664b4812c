package dev.portfire.watch;

import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Comparators;
import dev.portfire.model.Bytes;
import dev.portfire.model.Capability;
import dev.portfire.model.Level;
import dev.portfire.model.Refusal;
import dev.portfire.model.Word;
import dev.portfire.profile.Filter;
import dev.portfire.profile.Guard;
import dev.portfire.profile.PathRules;
import dev.portfire.profile.Profiles;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that is asked for one task, checked and put together.
 *
 * @param start where its clock starts, if it is to be reproducible
 */
public record Measures(
    List<Filter> profiles,
    Bytes filter,
    List<PathRules> paths,
    Hooks hooks,
    boolean trace,
    Response response,
    @Nullable Instant start,
    boolean receipt) {
  public static final Measures USUAL =
      new Measures(
          List.of(), Guard.USUAL.filter(), List.of(), Hooks.NONE, false, Response.LOG, null, false);

  static final String USUAL_TIME = "2030-01-01T00:00:00Z";
  private static final Instant EARLIEST = Instant.parse("1971-01-01T00:00:00Z");
  private static final Instant LATEST = Instant.parse("2200-01-01T00:00:00Z");

  /**
   * With more. Refuses what is malformed.
   *
   * @param prefix comes before the name of a field in a refusal
   */
  public Measures and(String prefix, @Nullable Watch more) {
    if (more == null) {
      return this;
    }
    List<Filter> all =
        Stream.concat(
                profiles.stream(),
                Stream.ofNullable(more.profile())
                    .flatMap(given -> Profiles.parse(prefix + "profile", given).stream()))
            .distinct()
            .toList();
    Optional.ofNullable(more.paths()).ifPresent(rules -> rules.check(prefix + "paths"));
    Watch.Deterministic fixed = more.deterministic();
    Instant time = fixed == null ? start : timeOf(prefix + "deterministic.time", fixed.time());
    Long seed =
        fixed == null
            ? hooks.seed()
            : Long.valueOf(
                Refusal.within(prefix + "deterministic.seed", fixed.seed(), 0, 0, 0xffffffffL));
    return new Measures(
        all,
        all.equals(profiles) ? filter : Guard.filterOf(all),
        Stream.concat(paths.stream(), Stream.ofNullable(more.paths())).toList(),
        new Hooks(
            Hooks.narrow(prefix + "modules", hooks.modules(), more.modules()),
            hooks.restrictBuiltins() || isOn(more.restrictBuiltins()),
            seed,
            all.contains(Profiles.STRICT)),
        trace || isOn(more.trace()),
        more.onAnomaly() == null
            ? response
            : Comparators.max(
                response, Word.parse(Response.class, prefix + "on_anomaly", more.onAnomaly())),
        time,
        receipt || isOn(more.receipt()));
  }

  private static boolean isOn(@Nullable Boolean flag) {
    return requireNonNullElse(flag, false);
  }

  private static Instant timeOf(String field, @Nullable String text) {
    try {
      String time = requireNonNullElse(text, USUAL_TIME).strip().toUpperCase(Locale.ROOT);
      Instant start =
          OffsetDateTime.parse(time.length() == 10 ? time + "T00:00Z" : time).toInstant();
      if (start.isBefore(EARLIEST) || !start.isBefore(LATEST)) {
        throw Refusal.invalid(field, "must be in the years 1971 to 2199");
      }
      return start;
    } catch (DateTimeParseException e) {
      throw Refusal.invalid(field, "must be like 2030-01-31 or 2030-01-31T12:00:00Z");
    }
  }

  /** For a task whose working directory that is. */
  public Guard guard(String directory) {
    return new Guard(
        filter, paths.stream().map(rules -> rules.in(directory)).toList(), start != null);
  }

  public Guard compilerGuard(String directory) {
    return new Guard(
        Guard.USUAL.filter(),
        paths.stream()
            .filter(rules -> rules.read() != null)
            .map(rules -> rules.forCompiler().in(directory))
            .toList(),
        start != null);
  }

  /** Whether it asks what only an agent that knows guards can give. */
  public boolean needsGuards() {
    return !profiles.isEmpty() || !paths.isEmpty() || trace || response != Response.LOG;
  }

  /** Refuses what the level cannot do, whether the request, its policy or its grant asks for it. */
  public void requireOf(Level level) {
    level.requireIf(!paths.isEmpty(), Capability.PATHS, "paths");
    level.requireIf(trace, Capability.TRACE, "trace");
    level.requireIf(response != Response.LOG, Capability.ANOMALIES, "on_anomaly");
    level.requireIf(start != null, Capability.DETERMINISTIC, "deterministic");
  }

  /** What the clock of a task that began then should show now. */
  public Instant clock(Instant began) {
    Instant now = Instant.now();
    return start == null
        ? now
        : start.plusMillis(Math.max(0, now.toEpochMilli() - began.toEpochMilli()));
  }

  /** About how much memory it takes. */
  public long weight() {
    return 200L * profiles.stream().mapToInt(each -> each.rules().size()).sum();
  }
}

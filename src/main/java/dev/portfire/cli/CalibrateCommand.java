package dev.portfire.cli;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Limit;
import dev.portfire.model.SetupException;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "calibrate",
    sortOptions = false,
    header = "Proposes limits from what the recorded runs have used.")
final class CalibrateCommand implements Callable<Integer> {
  private static final int MOST_RUNS = 10_000;
  private static final int MOST_PAGES = 200;

  @Option(
      names = {"-t", "--template"},
      paramLabel = "NAME",
      description = "Only its runs, of any version.")
  @Nullable String template;

  @Option(
      names = "--label",
      paramLabel = "NAME=VALUE",
      description = "Only runs with this in their metadata.")
  @Nullable String label;

  @Option(names = "--from", paramLabel = "TIME", description = "Only runs since, like 2030-01-31.")
  @Nullable String from;

  @Option(names = "--tenant", paramLabel = "NAME", description = "Default: your own.")
  @Nullable String tenant;

  @Option(
      names = "--factor",
      paramLabel = "X",
      description = "Times the 99th percentile. Default: 3.")
  double factor = 3;

  @Option(
      names = "--apply",
      description = "Makes them the defaults of the tenant's runs of this kind.")
  boolean apply;

  @Option(names = "--force", description = "Applies them even from too few runs.")
  boolean force;

  @Option(names = "--reset", description = "Only removes the defaults that --apply set.")
  boolean reset;

  @Mixin Output output = new Output();

  @Override
  public Integer call() throws IOException {
    if (!(factor >= 1 && factor <= 1000)) {
      throw new SetupException("--factor must be from 1 to 1000");
    }
    if ((label != null && label.indexOf('=') < 1)
        || (template != null && template.matches(".*[:@].*"))) {
      throw new SetupException(
          "--label must be NAME=VALUE, and --template a name without a tag or a digest");
    }
    Workshop api = Workshop.find();
    Map<String, @Nullable Object> defaults =
        Trees.of("tenant", tenant, "template", template, "label", label);
    Map<String, Object> present = api.call("ListDefaultLimits", Trees.of("tenant", tenant));
    Map<String, Object> limits = setByHand(present);
    if (reset) {
      defaults.put("limits", limits.isEmpty() ? null : limits);
      api.call("PutDefaultLimits", defaults);
      return 0;
    }
    List<Calibration.Row> rows =
        read(api, present.get("tenant"))
            .rows(factor, limit -> Trees.number(present, "ceilings." + limit.word()));
    if (rows.isEmpty()) {
      throw new SetupException("no such run is on record. See: portfire runs list");
    }
    List<String> warnings = Calibration.warnings(rows);
    boolean applies = apply && (force || rows.getFirst().samples() >= Calibration.ENOUGH);
    List<Map<String, Object>> table = rows.stream().map(Calibration.Row::fields).toList();
    output.table(
        Map.of("limits", table, "warnings", warnings),
        table,
        List.of("limit", "samples", "p50", "p90", "p99", "max", "cut_off", "proposed"));
    warnings.forEach(Main::say);
    if (applies) {
      rows.forEach(row -> limits.put(row.limit(), row.proposed()));
      defaults.put("limits", limits);
      api.call("PutDefaultLimits", defaults);
      Main.say("applied. To undo it, use --reset in place of --apply");
    } else if (apply) {
      throw new SetupException("nothing was applied. To do so from so few runs, add --force");
    }
    return 0;
  }

  /** The present defaults for these runs, less those that are calibrated. */
  private Map<String, Object> setByHand(Map<String, Object> present) {
    Map<String, Object> limits = new LinkedHashMap<>();
    for (Object entry : Trees.list(present, "defaults")) {
      if (Trees.at(entry, "template")
              .orElse("")
              .toString()
              .equalsIgnoreCase(requireNonNullElse(template, ""))
          && Trees.at(entry, "label").equals(Optional.ofNullable(label))) {
        Stream.of(Limit.values())
            .filter(limit -> !Calibration.proposes(limit))
            .map(Limit::word)
            .forEach(
                name ->
                    Trees.at(entry, "limits." + name).ifPresent(value -> limits.put(name, value)));
      }
    }
    return limits;
  }

  /** The newest. */
  private Calibration read(Workshop api, @Nullable Object whose) throws IOException {
    var calibration = new Calibration();
    Map<String, @Nullable Object> query = Trees.of("tenant", whose, "from", from, "limit", 1000);
    if (label != null) {
      query.put("metadata", Map.of(label.split("=", 2)[0], label.split("=", 2)[1]));
    }
    int runs = 0;
    for (int pages = 0; pages < MOST_PAGES && runs < MOST_RUNS; pages++) {
      Map<String, Object> page = api.call("ListRuns", query);
      for (Object run : Trees.list(page, "runs")) {
        String name = Trees.at(run, "template").orElse("base").toString().split("[:@]", 2)[0];
        runs +=
            (template == null || template.equalsIgnoreCase(name)) && calibration.add(run) ? 1 : 0;
      }
      if (page.get("next_cursor") == null) {
        break;
      }
      query.put("cursor", page.get("next_cursor"));
    }
    return calibration;
  }
}

package dev.portfire.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** What is laid on a run or a sandbox inside its VM. */
final class WatchOptions {
  @Option(
      names = "--profile",
      paramLabel = "NAME",
      description = "default, strict, or a file of Docker's seccomp JSON.")
  @Nullable String profile;

  @Option(names = "--read", paramLabel = "PATH", description = "Only such paths may be read.")
  @Nullable List<String> read;

  @Option(names = "--write", paramLabel = "PATH", description = "Only such paths may be written.")
  @Nullable List<String> write;

  @Option(
      names = "--execute",
      paramLabel = "PATH",
      description = "Only such paths may be executed.")
  @Nullable List<String> execute;

  @Option(
      names = "--modules",
      paramLabel = "NAME",
      split = ",",
      description = "All that its own Python or JavaScript may import.")
  @Nullable List<String> modules;

  @Option(names = "--restrict-builtins", description = "Takes away eval and its like.")
  @Nullable Boolean restrictBuiltins;

  @Option(names = "--trace", description = "Records programs, files, connections and failed calls.")
  @Nullable Boolean trace;

  @Option(
      names = "--on-anomaly",
      paramLabel = "RESPONSE",
      description = "log, alert, freeze or kill.")
  @Nullable String onAnomaly;

  @Option(
      names = "--seed",
      paramLabel = "N",
      description = "Makes it reproducible, from this seed.")
  @Nullable Long seed;

  @Option(
      names = "--time",
      paramLabel = "TIME",
      description = "Makes it reproducible, with a clock that starts then.")
  @Nullable String time;

  @Option(names = "--receipt", description = "Has its result signed. See: portfire verify.")
  @Nullable Boolean receipt;

  /** The same, as a policy or a grant demands them. */
  static final class Demanded {
    @Mixin WatchOptions options = new WatchOptions();

    @Option(
        names = "--screen-refuse",
        paramLabel = "PATTERN",
        description = "Code with this is refused.")
    @Nullable List<String> refuse;

    @Option(
        names = "--screen-approve",
        paramLabel = "PATTERN",
        description = "Code with this waits for an approval.")
    @Nullable List<String> approve;

    Map<String, Object> addTo(Map<String, Object> fields) throws IOException {
      Map<String, Object> watch = options.addTo(new HashMap<>());
      Documents.add(watch, "screen", group("refuse", refuse, "approve", approve));
      Documents.add(fields, "watch", watch.isEmpty() ? null : watch);
      return fields;
    }
  }

  Map<String, Object> addTo(Map<String, Object> fields) throws IOException {
    boolean isFile =
        profile != null
            && !profile.matches("(?i)default|strict")
            && (profile.matches(".*[./].*") || Files.exists(Path.of(profile)));
    Trees.of(
            "profile", profile != null && isFile ? Documents.read(Path.of(profile)) : profile,
            "paths", group("read", read, "write", write, "execute", execute),
            "restrict_builtins", restrictBuiltins,
            "trace", trace,
            "on_anomaly", onAnomaly,
            "deterministic", group("seed", seed, "time", time),
            "receipt", receipt)
        .forEach((name, value) -> Documents.add(fields, name, value));
    if (modules != null) {
      fields.put("modules", modules.stream().filter(name -> !name.isBlank()).toList());
    }
    return fields;
  }

  /** Null if none of its fields is given. */
  private static @Nullable Object group(@Nullable Object... pairs) {
    Map<String, @Nullable Object> fields = Trees.of(pairs);
    fields.values().removeIf(Objects::isNull);
    return fields.isEmpty() ? null : fields;
  }
}

package dev.portfire.cli;

import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A sandbox's times and labels on the command line. */
final class Lifetime {
  @Option(
      names = "--ttl",
      paramLabel = "TIME",
      description = "Its time to live, like 90s, 15m or 2h. At first, 15m.")
  @Nullable String ttl;

  @Option(
      names = "--idle",
      paramLabel = "TIME",
      description = "How long it may go without a call. At first 0, which is no limit.")
  @Nullable String idle;

  @Option(
      names = "--on-timeout",
      paramLabel = "ACTION",
      description = "kill, as at first, or pause.")
  @Nullable String onTimeout;

  @Option(names = "--auto-resume", negatable = true, description = "A call on it resumes it.")
  @Nullable Boolean autoResume;

  @Option(
      names = "--keep-paused",
      paramLabel = "TIME",
      description = "How long it is kept once it is paused. At first, 30d.")
  @Nullable String keepPaused;

  @Option(names = "--metadata", paramLabel = "NAME=VALUE", description = "A label to find it by.")
  @Nullable Map<String, String> metadata;

  Map<String, Object> fields() {
    Map<String, Object> fields = new HashMap<>();
    Trees.of(
            "ttl_ms",
            millis("--ttl", ttl),
            "idle_ms",
            millis("--idle", idle),
            "keep_paused_ms",
            millis("--keep-paused", keepPaused),
            "on_timeout",
            onTimeout,
            "auto_resume",
            autoResume,
            "metadata",
            metadata)
        .forEach(
            (name, value) -> {
              if (value != null) {
                fields.put(name, value);
              }
            });
    return fields;
  }

  static @Nullable Long millis(String option, @Nullable String time) {
    if (time == null) {
      return null;
    }
    Matcher parts =
        Pattern.compile("([0-9]{1,9}) ?(ms|s|m|h|d)|0")
            .matcher(time.strip().toLowerCase(Locale.ROOT));
    if (!parts.matches()) {
      throw new SetupException(
          option
              + " must be a number and a unit, like 90s, 15m, 2h or 30d, not "
              + Text.quote(time));
    }
    return parts.group(1) == null
        ? 0
        : Long.parseLong(parts.group(1))
            * switch (parts.group(2)) {
              case "ms" -> 1;
              case "s" -> 1000;
              case "m" -> 60_000;
              case "h" -> 3_600_000;
              default -> 86_400_000;
            };
  }
}

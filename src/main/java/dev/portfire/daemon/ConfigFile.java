package dev.portfire.daemon;

import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Reads lines of {@code key = value}. Java's own properties reader would drop backslashes, keep a
 * byte order mark, and let a repeated key win in silence.
 */
final class ConfigFile {
  private static final int MAX_BYTES = 1 << 20;
  private static final Pattern LINE =
      Pattern.compile("(?i)(?:portfire[._])?([\\w.-]+)\\s*[=:]\\s*(.*)");
  private static final Pattern QUOTED = Pattern.compile("([\"'])(.*?)\\1\\s*(#.*)?");

  private ConfigFile() {}

  /** The values, by their variables' names. */
  static Map<String, Settings.Value> read(Path file) {
    List<String> lines;
    try {
      lines =
          Disk.readText(file, MAX_BYTES)
              .lines()
              .map(line -> line.replace('\u00a0', ' ').strip())
              .toList();
    } catch (IOException e) {
      throw new SetupException("cannot read the configuration: " + Text.cause(e), e);
    }
    Map<String, Settings.Value> values = new HashMap<>();
    for (int number = 1; number <= lines.size(); number++) {
      String line = lines.get(number - 1);
      if (!line.isEmpty() && !line.startsWith("#") && !line.startsWith(";")) {
        take(line, file + ", line " + number, values);
      }
    }
    values.values().removeIf(value -> value.text().isEmpty());
    return values;
  }

  private static void take(String line, String place, Map<String, Settings.Value> values) {
    Matcher parts = LINE.matcher(line);
    if (!parts.matches()) {
      throw new SetupException(place + ": expected key = value");
    }
    String name = Text.quote(parts.group(1));
    String variable = Setting.variableOf("portfire." + parts.group(1));
    if (Setting.keyOfVariable(variable).isEmpty()) {
      throw new SetupException(
          "%s: %s is not a setting. Did you mean %s?"
              .formatted(
                  place, name, Setting.nearestKey(variable).substring("portfire.".length())));
    }
    if (Setting.NOT_IN_FILE.stream().anyMatch(setting -> setting.variable().equals(variable))) {
      throw new SetupException(
          place + ": " + name + " can only be set by the variable " + variable);
    }
    Matcher quoted = QUOTED.matcher(parts.group(2));
    String text =
        quoted.matches() ? quoted.group(2) : parts.group(2).split("(^|\\s)#", -1)[0].strip();
    Settings.Value earlier = values.put(variable, new Settings.Value(text, place));
    if (earlier != null) {
      throw new SetupException(place + ": " + name + " was already set at " + earlier.source());
    }
  }
}

package dev.portfire.watch;

import com.google.common.io.Resources;
import dev.portfire.channel.Agent;
import dev.portfire.channel.ChannelStream;
import dev.portfire.model.Bytes;
import dev.portfire.model.Refusal;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What interpreters are told as they start: the host's half of the hooks in rootfs/runners.
 *
 * @param modules null if any may be imported
 * @param withoutJit whether memory cannot be both written and executed
 */
public record Hooks(
    @Nullable List<String> modules,
    boolean restrictBuiltins,
    @Nullable Long seed,
    boolean withoutJit) {
  static final Hooks NONE = new Hooks(null, false, null, false);

  private static final String DIRECTORY = "/run/portfire/hooks";
  private static final int MAX_MODULES = 500;

  /** What both lists allow. A module brings those within it. */
  static @Nullable List<String> narrow(
      String field, @Nullable List<String> old, @Nullable List<String> given) {
    if (given == null) {
      return old;
    }
    if (given.size() > MAX_MODULES) {
      throw Refusal.invalid(field, "has over " + MAX_MODULES + " names");
    }
    List<String> names =
        given.stream().map(name -> name.strip().replaceFirst("^node:", "")).toList();
    for (int index = 0; index < names.size(); index++) {
      if (!names.get(index).matches("[\\w@][\\w./-]{0,99}")) {
        throw Refusal.invalid(field + "[" + index + "]", "is not a module's name");
      }
    }
    return Stream.concat(names.stream(), old == null ? Stream.empty() : old.stream())
        .filter(name -> covers(names, name) && (old == null || covers(old, name)))
        .distinct()
        .sorted()
        .toList();
  }

  private static boolean covers(List<String> allowed, String name) {
    return allowed.stream()
        .anyMatch(
            each ->
                name.equals(each) || name.startsWith(each + ".") || name.startsWith(each + "/"));
  }

  private boolean hasFiles() {
    return modules != null || restrictBuiltins || seed != null;
  }

  /** A program's own variables, with those that lead its interpreter to the hooks. */
  public Map<String, String> addTo(Map<String, String> own, Map<String, String> images) {
    Map<String, String> variables = new LinkedHashMap<>(own);
    BinaryOperator<String> inFront =
        (name, ours) -> {
          String theirs = variables.getOrDefault(name, images.get(name));
          return variables.put(
              name, theirs == null ? ours : ours + (name.endsWith("PATH") ? ":" : " ") + theirs);
        };
    if (hasFiles()) {
      variables.put("PORTFIRE_HOOKS", description());
      var _ = inFront.apply("PYTHONPATH", DIRECTORY);
      var _ = inFront.apply("NODE_OPTIONS", "--require=" + DIRECTORY + "/hook.js");
    }
    if (restrictBuiltins) {
      var _ = inFront.apply("NODE_OPTIONS", "--disallow-code-generation-from-strings");
    }
    if (withoutJit) {
      var _ = inFront.apply("NODE_OPTIONS", "--jitless");
    }
    if (seed != null) {
      variables.put("PYTHONHASHSEED", seed.toString());
      variables.put("PERL_HASH_SEED", Long.toHexString(seed));
      variables.putIfAbsent("BASH_ENV", DIRECTORY + "/hook.sh");
      variables.putIfAbsent("GODEBUG", "randautoseed=0");
    }
    return variables;
  }

  private String description() {
    return (modules == null ? "" : "modules=" + String.join(",", modules) + " ")
        + (restrictBuiltins ? "builtins= " : "")
        + (seed == null ? "" : "seed=" + seed);
  }

  /** Before a process that has those variables starts. */
  public List<ChannelStream> install(Agent agent) throws IOException {
    List<ChannelStream> steps = new ArrayList<>();
    if (hasFiles()) {
      steps.add(agent.shadow(DIRECTORY + "/sitecustomize.py", "", runner("hook.py")));
      steps.add(keepUncached(agent, DIRECTORY));
      steps.add(agent.shadow(DIRECTORY + "/hook.js", "", runner("hook.js")));
      steps.add(agent.shadow(DIRECTORY + "/hook.sh", "", Bytes.utf8("RANDOM=" + seed + "\n")));
    }
    return steps;
  }

  /** With a file in the cache's place, Python is never refused for trying to write one. */
  public static ChannelStream keepUncached(Agent agent, String directory) throws IOException {
    return agent.shadow(directory + "/__pycache__", "", Bytes.EMPTY);
  }

  private static Bytes runner(String name) throws IOException {
    return Bytes.wrap(
        Resources.toByteArray(Resources.getResource(Hooks.class, "/runners/" + name)));
  }
}

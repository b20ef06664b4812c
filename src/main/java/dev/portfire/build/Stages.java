package dev.portfire.build;

import static java.util.Objects.requireNonNull;

import dev.portfire.image.Layer;
import dev.portfire.image.Tree;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.store.StoredJson;
import dev.portfire.template.ImageConfig;
import dev.portfire.template.Traits;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/** Carries out a Dockerfile: the last stage or the target, and only those that it needs. */
final class Stages {
  private static final int MAX_STAGES = 100;
  private static final int MAX_VARIABLES_BYTES = 512 << 10;

  /** Its first instruction is its FROM. */
  private record Stage(String name, List<Instruction> steps) {}

  /** Names the line, which one from an inner stage already does. */
  private static final class Failure extends IOException {
    Failure(Instruction step, IOException cause) {
      super("line " + step.line() + ", " + step + ": " + Text.cause(cause), cause);
    }
  }

  private final char escape;
  private final Map<String, String> given;
  private final Map<String, String> globals =
      new HashMap<>(
          Map.of(
              "TARGETPLATFORM", "linux/amd64",
              "TARGETOS", "linux",
              "TARGETARCH", "amd64",
              "BUILDPLATFORM", "linux/amd64",
              "BUILDOS", "linux",
              "BUILDARCH", "amd64"));
  private final Set<String> unused;
  private final List<Stage> stages = new ArrayList<>();
  private final Map<Integer, State> done = new HashMap<>();
  private final int target;

  /** Refuses whatever can be seen to be wrong before anything runs. */
  Stages(String text, Map<String, String> arguments, String targetName) {
    var file = new Dockerfile(text);
    escape = file.escape();
    given = arguments;
    unused = new TreeSet<>(arguments.keySet());
    for (Instruction step : file.instructions()) {
      check(step);
      if (step.keyword() == Instruction.Keyword.FROM) {
        stages.add(new Stage(nameOf(step), new ArrayList<>()));
      }
      if (!stages.isEmpty()) {
        stages.getLast().steps().add(step);
      } else if (step.keyword() == Instruction.Keyword.ARG) {
        declare(step, new Words(step, escape, globals), globals);
      } else {
        throw step.refusal("comes before any FROM");
      }
    }
    if (stages.isEmpty()) {
      throw Refusal.invalid("dockerfile", "has no FROM");
    }
    target =
        targetName.isEmpty()
            ? stages.size() - 1
            : named(targetName, stages.size())
                .orElseThrow(
                    () -> Refusal.invalid("target", "there is no stage " + Text.quote(targetName)));
  }

  private void check(Instruction step) {
    List<String> words = new Words(step, escape, Map.of()).arguments();
    String fault =
        switch (step.keyword()) {
          case COPY, ADD -> words.size() < 2 ? "needs a source and a destination" : "";
          case SHELL ->
              Words.json(step.text()).orElse(List.of()).isEmpty() ? "needs a JSON list" : "";
          case RUN ->
              words.isEmpty()
                      || !step.flags().getOrDefault("network", "none").matches("none|default")
                  ? "needs a command, and its --network can only be none or default"
                  : "";
          case ENV ->
              words.stream().allMatch(word -> word.indexOf('=') > 0)
                      || (words.size() > 1 && !words.getFirst().contains("="))
                  ? ""
                  : "needs NAME=VALUE";
          default -> "";
        };
    if (!fault.isEmpty()) {
      throw step.refusal(fault);
    }
    if (step.keyword().expands()) {
      new Words(step, escape, Map.of()).check();
    }
    Optional.ofNullable(step.flags().get("chmod"))
        .filter(text -> text.matches("[^$'\"]*"))
        .ifPresent(text -> Modes.parse(step, text));
    if (step.keyword() == Instruction.Keyword.ARG) {
      words.forEach(word -> unused.remove(word.split("=", 2)[0]));
    }
  }

  private String nameOf(Instruction from) {
    List<String> words = Words.split(from.text(), escape);
    if (words.size() != 1 && !(words.size() == 3 && words.get(1).equalsIgnoreCase("as"))) {
      throw from.refusal("needs an image, and may have AS and a name");
    }
    if (stages.size() == MAX_STAGES) {
      throw from.refusal("begins a stage past the " + MAX_STAGES + "th");
    }
    String name = words.size() == 3 ? words.getLast() : "";
    if (!name.isEmpty() && named(name, stages.size()).isPresent()) {
      throw from.refusal("has the name of an earlier stage");
    }
    return name;
  }

  private Optional<Integer> named(String name, int before) {
    return Stream.iterate(0, index -> index < before, index -> index + 1)
        .filter(
            index ->
                !name.isEmpty()
                    && (stages.get(index).name().equalsIgnoreCase(name)
                        || index.toString().equals(name)))
        .findFirst();
  }

  private void declare(Instruction step, Words words, Map<String, String> arguments) {
    for (String word : Words.split(step.text(), escape)) {
      String[] pair = word.split("=", 2);
      String value =
          given.containsKey(pair[0])
              ? given.get(pair[0])
              : pair.length > 1 ? words.expand(pair[1]) : globals.get(pair[0]);
      if (value != null) {
        arguments.put(pair[0], value);
        requireFew(step, arguments);
      }
    }
  }

  private static void requireFew(Instruction step, Map<String, String> variables) {
    if (variables.size() > 2000
        || variables.entrySet().stream()
                .mapToLong(each -> (long) each.getKey().length() + each.getValue().length())
                .sum()
            > MAX_VARIABLES_BYTES) {
      throw step.refusal("makes over 2,000 variables, or over 512 KiB of them");
    }
  }

  Stack perform(Build build) throws IOException {
    if (!unused.isEmpty()) {
      build.work().say("no ARG takes " + Text.printable(String.join(", ", unused), 500));
    }
    return stage(build, target).stack;
  }

  private State stage(Build build, int index) throws IOException {
    if (!done.containsKey(index)) {
      var state = new State(build, index);
      for (Instruction step : stages.get(index).steps()) {
        try {
          state.take(step);
        } catch (Failure e) {
          throw e;
        } catch (IOException e) {
          throw new Failure(step, e);
        }
      }
      done.put(index, state);
    }
    return requireNonNull(done.get(index));
  }

  /** One stage under way. */
  private final class State {
    private final Build build;
    private final int index;
    private final Map<String, String> arguments = new TreeMap<>();
    private Stack stack = Stack.SCRATCH;
    private boolean hasOwnCmd;

    State(Build build, int index) {
      this.build = build;
      this.index = index;
    }

    private Stack source(String name) throws IOException {
      Optional<Integer> earlier = named(name, index);
      return earlier.isPresent() ? stage(build, earlier.get()).stack : build.open(name);
    }

    void take(Instruction step) throws IOException {
      build.work().say("line " + step.line() + ": " + step);
      build.work().forgetTrees();
      ImageConfig config = stack.config();
      Map<String, String> variables = new HashMap<>(Map.of("PATH", Traits.FULL_PATH));
      variables.putAll(arguments);
      variables.putAll(config.env());
      var words = new Words(step, escape, variables);
      switch (step.keyword()) {
        case FROM -> begin(step, new Words(step, escape, globals));
        case RUN -> run(step);
        case COPY, ADD -> copy(step, words);
        case ENV -> assign(step, words);
        case ARG -> declare(step, words, arguments);
        case WORKDIR -> {
          String path = "/" + CopyStep.absolute(stack, words.expand(step.text()));
          stack = new CopyStep(build, stack.with(config.withWorkdir(path))).makeWorkdir();
        }
        case USER -> stack = stack.with(config.withUser(words.expand(step.text())));
        case SHELL -> stack = stack.with(config.withShell(words.arguments()));
        case CMD -> {
          stack = stack.with(config.withStart(config.entrypoint(), commandOf(step.text())));
          hasOwnCmd = true;
        }
        case ENTRYPOINT ->
            stack =
                stack.with(
                    config.withStart(commandOf(step.text()), hasOwnCmd ? config.cmd() : List.of()));
        case LABEL, MAINTAINER, EXPOSE, VOLUME, STOPSIGNAL, HEALTHCHECK -> {}
      }
    }

    private void begin(Instruction step, Words words) throws IOException {
      if (!words.flag("platform").orElse("linux/amd64").matches("linux/(amd64|x86_64)(/v1)?")) {
        throw step.refusal("--platform can only be linux/amd64");
      }
      String name = words.expand(Words.split(step.text(), escape).getFirst());
      stack = source(name);
      named(name, index).map(done::get).ifPresent(parent -> arguments.putAll(parent.arguments));
    }

    /** Each value sees the variables as they were before the instruction. */
    private void assign(Instruction step, Words words) {
      List<String> all = Words.split(step.text(), escape);
      Map<String, String> values = new HashMap<>();
      for (String[] pair :
          all.getFirst().contains("=")
              ? all.stream().map(word -> word.split("=", 2)).toList()
              : List.<String[]>of(step.text().split("\\s+", 2))) {
        values.put(words.expand(pair[0]), words.expand(pair[pair.length - 1]));
        requireFew(step, values);
      }
      stack = stack.with(stack.config().withVariables(values));
      requireFew(step, stack.config().env());
    }

    private void copy(Instruction step, Words words) throws IOException {
      Optional<String> from = words.flag("from");
      boolean isUpload = from.filter(name -> name.startsWith("@")).isPresent();
      Tree tree =
          isUpload
              ? build.upload("dockerfile", from.get().substring(1))
              : from.isPresent() ? source(from.get()).tree(build.work()) : build.context();
      stack = new CopyStep(build, stack).copy(step, words, tree, from.isEmpty() || isUpload);
    }

    private List<String> commandOf(String text) {
      return Words.json(text).orElseGet(() -> inShell(text));
    }

    private List<String> inShell(String script) {
      List<String> shell = stack.config().shell();
      return Stream.concat(
              (shell.isEmpty() ? List.of("/bin/sh", "-c") : shell).stream(), Stream.of(script))
          .toList();
    }

    /** A here-document by itself is the script. Beside other words, it is the shell's to read. */
    private RunStep.Command commandOf(Instruction step) {
      boolean offline = "none".equals(step.flags().get("network"));
      List<Instruction.Heredoc> heredocs = step.heredocs();
      if (heredocs.size() != 1 || Words.split(step.text(), escape).size() > 1) {
        var text = new StringBuilder(step.text());
        heredocs.forEach(each -> text.append('\n').append(each.body()).append(each.name()));
        return new RunStep.Command(commandOf(text.toString()), "", arguments, offline);
      }
      String script = heredocs.getFirst().content();
      if (!script.startsWith("#!")) {
        return new RunStep.Command(inShell(script), "", arguments, offline);
      }
      String interpreter = script.substring(2, script.indexOf('\n')).strip();
      return new RunStep.Command(
          Stream.concat(Stream.of(interpreter.split("\\s+", 2)), Stream.of(RunStep.SCRIPT))
              .toList(),
          script,
          arguments,
          offline);
    }

    private void run(Instruction step) throws IOException {
      RunStep.Command command = commandOf(step);
      ImageConfig config = stack.config();
      String key =
          StoredJson.write(
              List.of(stack.key(), config.user(), config.workdir(), config.env(), command));
      Optional<Path> known = build.cached(key);
      if (known.isPresent()) {
        build.work().say("cached");
      }
      Path layer =
          known.isPresent()
              ? known.get()
              : build.cache().add(Cache.LAYER, key, new RunStep(build, stack, command).perform());
      stack = stack.plus(layer, Layer.id(layer));
    }
  }
}

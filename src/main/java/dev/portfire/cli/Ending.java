package dev.portfire.cli;

import static java.util.stream.Collectors.joining;

import dev.portfire.model.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A result, as a shell expects it. */
final class Ending {
  static final int SIGNALLED = 128;
  static final int SIGPIPE = 13;

  private static final int MAX_DENIALS = 10;
  private static final int TIMED_OUT = 124;
  private static final int OUT_OF_MEMORY = 137;

  private Ending() {}

  /** Tells of whatever the program's own output does not show, and returns the exit status. */
  static int report(Map<String, Object> result, Consumer<String> say) {
    String status = String.valueOf(result.get("status"));
    List<String> remarks = new ArrayList<>();
    if (!status.equals("exited")) {
      remarks.add(
          status.equals("signalled")
              ? "ended by signal " + result.get("signal")
              : status.replace('_', ' '));
    }
    if (result.get("limits_hit") instanceof List<?> limits && !limits.isEmpty()) {
      remarks.add(
          "limits hit: "
              + limits.stream().map(String::valueOf).collect(joining(", "))
              + " (see --limit)");
    }
    Trees.at(result, "compile.status")
        .filter(ending -> !ending.equals("exited"))
        .ifPresent(ending -> remarks.add("the compiler's status is " + ending));
    List<?> denied = Trees.list(result, "denied");
    tellTrace(result, say);
    tellDenials(denied, say);
    if (Trees.at(result, "anomaly.response")
        .filter(response -> !response.equals("log"))
        .isPresent()) {
      Trees.list(result, "anomaly.reasons")
          .forEach(reason -> say.accept(Text.printable("anomaly: " + reason, 700)));
    }
    if (Boolean.TRUE.equals(result.get("stored"))) {
      remarks.add("stored as " + result.get("id"));
    }
    if (denied.size() > MAX_DENIALS) {
      remarks.add("more was denied (see --json)");
    }
    if (!remarks.isEmpty()) {
      say.accept(Text.printable(String.join("; ", remarks), 300));
    }
    return switch (status) {
      case "exited" ->
          result.get("exit_code") instanceof Number code ? code.intValue() : Main.FAILURE;
      case "signalled" ->
          result.get("signal") instanceof Number signal
              ? SIGNALLED + signal.intValue()
              : Main.FAILURE;
      case "compile_failed" -> 1;
      case "timed_out" -> TIMED_OUT;
      case "out_of_memory", "killed" -> OUT_OF_MEMORY;
      default -> Main.FAILURE;
    };
  }

  private static void tellTrace(Map<String, Object> result, Consumer<String> say) {
    for (String form :
        List.of(
            "programs executed path args",
            "files opened path access",
            "connections tried target protocol",
            "failures failed call error")) {
      String[] words = form.split(" ", -1);
      for (Object line : Trees.list(result, "trace." + words[0])) {
        say.accept(
            Text.printable(
                "%6d %s %s %s"
                    .formatted(
                        Trees.number(line, "count"),
                        words[1],
                        Trees.at(line, words[2]).orElse(""),
                        Trees.at(line, words[3]).orElse("")),
                700));
      }
    }
    if (Trees.number(result, "trace.dropped") > 0) {
      say.accept(
          "the trace had no room for " + Trees.number(result, "trace.dropped") + " more events");
    }
  }

  /** The first few. */
  static void tellDenials(List<?> denied, Consumer<String> say) {
    for (Object denial : denied.subList(0, Math.min(MAX_DENIALS, denied.size()))) {
      say.accept(
          Text.printable(
              "denied "
                  + Trees.at(denial, "target").orElse("")
                  + ": "
                  + Trees.at(denial, "reason").orElse(""),
              700));
    }
  }
}

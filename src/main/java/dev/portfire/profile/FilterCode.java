package dev.portfire.profile;

import static java.util.stream.Collectors.groupingBy;

import dev.portfire.model.Bytes;
import dev.portfire.model.Refusal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Turns layers of rules into one classic BPF program, of the six instructions that the agent knows.
 */
final class FilterCode {
  /** The kernel's 4,096, less what the agent puts in front. */
  private static final int MAX_STEPS = 4080;

  static final int LOAD = 0x20;
  static final int AND = 0x54;
  static final int JUMP = 0x05;
  static final int IF_EQUAL = 0x15;
  static final int IF_ABOVE = 0x25;
  static final int RETURN = 0x06;
  static final int X86_64 = 0xc000003e;
  private static final int LONGEST_BRANCH = 255;

  /** In place of a distance, until the end of the rule or of the layer is known. */
  private static final int OUT = -1;

  private record Step(int code, int ifSo, int ifNot, int value) {
    Step(int code, int value) {
      this(code, 0, 0, value);
    }
  }

  private FilterCode() {}

  /** What one layer allows goes on to the next. */
  static Bytes of(List<Filter> layers) {
    var foreign = new Step(RETURN, Answer.Source.DEFAULT.fail(Linux.error("ENOSYS")).code());
    List<Step> steps =
        new ArrayList<>(
            List.of(
                new Step(LOAD, 4),
                new Step(IF_EQUAL, 0, 2, X86_64),
                new Step(LOAD, 0),
                new Step(IF_ABOVE, 0, 1, Linux.FOREIGN - 1),
                foreign));
    layers.forEach(layer -> steps.addAll(layer(layer)));
    steps.add(new Step(RETURN, Answer.ALLOW.code()));
    if (steps.size() > MAX_STEPS) {
      throw Refusal.invalid(
          "profile",
          "it makes a filter of " + steps.size() + " steps, and the most is " + MAX_STEPS);
    }
    ByteBuffer code = ByteBuffer.allocate(8 * steps.size()).order(ByteOrder.LITTLE_ENDIAN);
    for (Step step : steps) {
      code.putShort((short) step.code()).put((byte) step.ifSo()).put((byte) step.ifNot());
      code.putInt(step.value());
    }
    return Bytes.wrap(code.array());
  }

  /** Neighbours that are treated alike share their steps. */
  private static List<Step> layer(Filter filter) {
    Map<Integer, List<Filter.Rule>> rules =
        filter.rules().stream().collect(groupingBy(Filter.Rule::call));
    List<Step> steps = new ArrayList<>(List.of(new Step(LOAD, 0)));
    List<Step> block = decide(rules.getOrDefault(0, List.of()), filter.otherwise());
    for (int call = 1; call < Linux.FOREIGN; call++) {
      List<Step> next = decide(rules.getOrDefault(call, List.of()), filter.otherwise());
      if (!next.equals(block)) {
        steps.addAll(
            block.size() <= LONGEST_BRANCH
                ? List.of(new Step(IF_ABOVE, block.size(), 0, call - 1))
                : List.of(new Step(IF_ABOVE, 0, 1, call - 1), new Step(JUMP, block.size())));
        steps.addAll(block);
        block = next;
      }
    }
    steps.addAll(block);
    for (int at = 0; at < steps.size(); at++) {
      if (steps.get(at).equals(new Step(JUMP, OUT))) {
        steps.set(at, new Step(JUMP, steps.size() - at - 1));
      }
    }
    return steps;
  }

  private static List<Step> decide(List<Filter.Rule> rules, Answer otherwise) {
    List<Step> steps = new ArrayList<>();
    for (Filter.Rule rule : rules) {
      List<Step> tests = rule.conditions().stream().flatMap(each -> test(each).stream()).toList();
      for (int at = 0; at < tests.size(); at++) {
        Step step = tests.get(at);
        int out = tests.size() - at;
        steps.add(
            new Step(
                step.code(),
                step.ifSo() == OUT ? out : step.ifSo(),
                step.ifNot() == OUT ? out : step.ifNot(),
                step.value()));
      }
      steps.add(give(rule.answer()));
      if (tests.isEmpty()) {
        return steps;
      }
    }
    steps.add(give(otherwise));
    return steps;
  }

  private static Step give(Answer answer) {
    return answer.equals(Answer.ALLOW) ? new Step(JUMP, OUT) : new Step(RETURN, answer.code());
  }

  /** It goes on to the next step if the condition holds. */
  private static List<Step> test(Filter.Condition condition) {
    return switch (condition) {
      case Filter.Equal(int argument, long mask, long value) -> {
        List<Step> steps = new ArrayList<>();
        if (upper(mask | value) != 0) {
          steps.addAll(
              List.of(
                  loadUpper(argument),
                  new Step(AND, upper(mask)),
                  new Step(IF_EQUAL, 0, OUT, upper(value))));
        }
        steps.addAll(
            List.of(
                loadLower(argument),
                new Step(AND, (int) mask),
                new Step(IF_EQUAL, 0, OUT, (int) value)));
        yield steps;
      }
      case Filter.Unequal(int argument, long value) ->
          List.of(
              loadUpper(argument),
              new Step(IF_EQUAL, 0, 2, upper(value)),
              loadLower(argument),
              new Step(IF_EQUAL, OUT, 0, (int) value));
      case Filter.Above(int argument, long value) ->
          List.of(
              loadUpper(argument),
              new Step(IF_ABOVE, 3, 0, upper(value)),
              new Step(IF_EQUAL, 0, OUT, upper(value)),
              loadLower(argument),
              new Step(IF_ABOVE, 0, OUT, (int) value));
      case Filter.AtMost(int argument, long value) ->
          List.of(
              loadUpper(argument),
              new Step(IF_ABOVE, OUT, 0, upper(value)),
              new Step(IF_EQUAL, 0, 2, upper(value)),
              loadLower(argument),
              new Step(IF_ABOVE, OUT, 0, (int) value));
    };
  }

  private static int upper(long value) {
    return (int) (value >>> 32);
  }

  private static Step loadLower(int argument) {
    return new Step(LOAD, 16 + 8 * argument);
  }

  private static Step loadUpper(int argument) {
    return new Step(LOAD, 20 + 8 * argument);
  }
}

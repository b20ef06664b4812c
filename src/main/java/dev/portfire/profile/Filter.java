package dev.portfire.profile;

import java.util.List;

/** One layer of rules on system calls. The first rule that fits a call decides. */
public record Filter(List<Filter.Rule> rules, Answer otherwise) {
  /** It fits when all of its conditions hold. */
  record Rule(int call, List<Condition> conditions, Answer answer) {}

  /** On one of a call's six arguments, as 64 bits without a sign. */
  sealed interface Condition {}

  record Equal(int argument, long mask, long value) implements Condition {}

  record Unequal(int argument, long value) implements Condition {}

  record Above(int argument, long value) implements Condition {}

  record AtMost(int argument, long value) implements Condition {}
}

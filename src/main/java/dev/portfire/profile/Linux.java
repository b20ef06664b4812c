package dev.portfire.profile;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.BiMap;
import com.google.common.collect.ImmutableBiMap;
import com.google.common.io.Resources;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;

/** The names and numbers of the guest's system calls and errors. */
public final class Linux {
  /** No call has a number past this one, which stands for those of other architectures. */
  public static final int FOREIGN = 511;

  private static final BiMap<String, Integer> CALLS = table(0);
  private static final BiMap<String, Integer> ELSEWHERE = table(1);
  private static final BiMap<String, Integer> ERRORS = table(2);

  private Linux() {}

  private static BiMap<String, Integer> table(int paragraph) {
    try {
      String text =
          Resources.toString(Resources.getResource(Linux.class, "/linux-names.txt"), UTF_8);
      ImmutableBiMap.Builder<String, Integer> table = ImmutableBiMap.builder();
      int number = 0;
      for (String word :
          text.split("\n\n", -1)[paragraph].split("\n", 2)[1].strip().split("\\s", -1)) {
        int colon = word.indexOf(':');
        number = colon < 0 ? number + 1 : Integer.parseInt(word.substring(0, colon));
        table.put(word.substring(colon + 1), number);
      }
      return table.buildOrThrow();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public static int call(String name) {
    return requireNonNull(CALLS.get(name), name);
  }

  static Optional<Integer> findCall(String name) {
    return Optional.ofNullable(CALLS.get(name));
  }

  static boolean isCallElsewhere(String name) {
    return ELSEWHERE.containsKey(name);
  }

  public static String nameOfCall(int number) {
    return number == FOREIGN
        ? "a call that x86-64 does not have"
        : CALLS.inverse().getOrDefault(number, "syscall_" + number);
  }

  public static int error(String name) {
    return requireNonNull(ERRORS.get(name), name);
  }

  static Optional<Integer> findError(String name) {
    return Optional.ofNullable(ERRORS.get(name));
  }

  public static String nameOfError(int number) {
    return ERRORS.inverse().getOrDefault(number, "errno_" + number);
  }
}

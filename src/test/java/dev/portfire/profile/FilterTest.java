package dev.portfire.profile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.portfire.model.Bytes;
import dev.portfire.model.Refusal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FilterTest {
  private static final long[] EDGES = {
    0, 1, 2, 0xffffffffL, 1L << 32, (1L << 32) + 1, Long.MIN_VALUE, -1
  };

  private static Filter parse(String json) {
    return Profiles.parse("profile", TextNode.valueOf(json.replace('\'', '"'))).orElseThrow();
  }

  /** As the kernel would. */
  private static int execute(Bytes program, int call, long... arguments) {
    ByteBuffer data =
        ByteBuffer.allocate(64)
            .order(ByteOrder.LITTLE_ENDIAN)
            .putInt(call)
            .putInt(FilterCode.X86_64)
            .putLong(0);
    LongStream.of(arguments).forEach(data::putLong);
    ByteBuffer code = ByteBuffer.wrap(program.array()).order(ByteOrder.LITTLE_ENDIAN);
    for (int at = 0, held = 0; ; at += 8) {
      int value = code.getInt(at + 4);
      switch (code.getShort(at)) {
        case FilterCode.LOAD -> held = data.getInt(value);
        case FilterCode.AND -> held &= value;
        case FilterCode.JUMP -> at += 8 * value;
        case FilterCode.IF_EQUAL ->
            at += 8 * Byte.toUnsignedInt(code.get(at + (held == value ? 2 : 3)));
        case FilterCode.IF_ABOVE ->
            at +=
                8
                    * Byte.toUnsignedInt(
                        code.get(at + (Integer.compareUnsigned(held, value) > 0 ? 2 : 3)));
        default -> {
          return value;
        }
      }
    }
  }

  private static boolean holds(Filter.Condition condition, long[] arguments) {
    return switch (condition) {
      case Filter.Equal(int at, long mask, long value) -> (arguments[at] & mask) == value;
      case Filter.Unequal(int at, long value) -> arguments[at] != value;
      case Filter.Above(int at, long value) -> Long.compareUnsigned(arguments[at], value) > 0;
      case Filter.AtMost(int at, long value) -> Long.compareUnsigned(arguments[at], value) <= 0;
    };
  }

  private static Filter.Condition anyCondition(Random random) {
    int at = random.nextInt(6);
    long value = EDGES[random.nextInt(EDGES.length)];
    return List.of(
            new Filter.Equal(at, EDGES[random.nextInt(EDGES.length)], value),
            new Filter.Unequal(at, value),
            new Filter.Above(at, value),
            new Filter.AtMost(at, value))
        .get(random.nextInt(4));
  }

  private static Answer anyAnswer(Random random) {
    return random.nextBoolean() ? Answer.ALLOW : Answer.Source.CUSTOM.fail(random.nextInt(100));
  }

  @Test
  void theCodeDecidesAsTheRulesSay() {
    var random = new Random(1);
    for (int round = 0; round < 300; round++) {
      List<Filter> layers = new ArrayList<>();
      while (layers.size() < 2) {
        int fewest = random.nextInt(3);
        layers.add(
            new Filter(
                Stream.generate(
                        () ->
                            new Filter.Rule(
                                random.nextInt(4) * 170,
                                Stream.generate(() -> anyCondition(random))
                                    .limit(fewest + random.nextInt(2))
                                    .toList(),
                                anyAnswer(random)))
                    .limit(random.nextInt(100))
                    .toList(),
                anyAnswer(random)));
      }
      Bytes code = FilterCode.of(layers);
      for (int tries = 0; tries < 100; tries++) {
        int call = Math.min(510, random.nextInt(4) * 170 + random.nextInt(3) / 2);
        long[] arguments =
            random.ints(6, 0, EDGES.length).mapToLong(index -> EDGES[index]).toArray();
        Answer expected =
            layers.stream()
                .map(
                    layer ->
                        layer.rules().stream()
                            .filter(
                                rule ->
                                    rule.call() == call
                                        && rule.conditions().stream()
                                            .allMatch(each -> holds(each, arguments)))
                            .map(Filter.Rule::answer)
                            .findFirst()
                            .orElse(layer.otherwise()))
                .filter(answer -> !answer.equals(Answer.ALLOW))
                .findFirst()
                .orElse(Answer.ALLOW);
        assertThat(execute(code, call, arguments)).isEqualTo(expected.code());
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"EQ, 010", "NE, 101", "LT, 100", "LE, 110", "GT, 001", "GE, 011", "MASKED_EQ, 001"})
  void dockersComparisonsWithSeven(String operator, String forSixSevenAndEight) {
    Bytes code =
        FilterCode.of(
            List.of(
                parse(
                    "{'defaultAction': 'SCMP_ACT_ERRNO', 'syscalls': [{'name': 'read', 'action':"
                        + " 'SCMP_ACT_ALLOW', 'args': [{'index': 1, 'value': 7, 'op': 'SCMP_CMP_"
                        + operator
                        + "'}]}]}")));
    assertThat(
            LongStream.of(6, 7, 8)
                .mapToObj(value -> execute(code, 0, 0, value) == Answer.ALLOW.code() ? "1" : "0"))
        .containsExactly(forSixSevenAndEight.split("", 3));
  }

  @Test
  void rulesForOthersAreLeftOutAndABanComesFirst() {
    String clean =
        """
        {'defaultAction': 'SCMP_ACT_KILL', 'syscalls': [
          {'names': ['read', '_llseek'], 'action': 'SCMP_ACT_ALLOW', 'includes': {'minKernel': '4.8', 'arches': ['amd64']}},
          {'names': ['write'], 'action': 'SCMP_ACT_ALLOW', 'includes': {'caps': ['CAP_SYS_ADMIN']}},
          {'names': ['open'], 'action': 'SCMP_ACT_ALLOW', 'excludes': {'arches': ['amd64']}, 'args': null},
          {'names': ['read'], 'action': 'SCMP_ACT_ERRNO', 'errno': 'EIO', 'excludes': {'caps': ['CAP_SYS_ADMIN']}}]}
        """;
    assertThat(parse(clean).rules())
        .containsExactly(
            new Filter.Rule(0, List.of(), Answer.Source.CUSTOM.fail(5)),
            new Filter.Rule(0, List.of(), Answer.ALLOW));
    assertThat(parse("\ufeff\r\n" + clean.replace("\n", "\r\n\r\n").toLowerCase(Locale.ROOT)))
        .isEqualTo(parse(clean));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          {'names': ['read', 'raed'], 'action': 'SCMP_ACT_ALLOW'} | syscalls[0].names[1]: "raed" is no system call
          {'names': ['read'], 'action': 'SCMP_ACT_NOTIFY'}        | syscalls[0].action: "SCMP_ACT_NOTIFY" is not
          {'names': ['read']}                                     | syscalls[0].action: is required
          {'names': 'read', 'action': 'SCMP_ACT_LOG'}             | syscalls[0].names: must be an array
          {'action': 'SCMP_ACT_LOG'}                              | syscalls[0]: needs one of name and names
          {'name': 'read', 'acton': ''}                           | syscalls[0]: has "acton"
          {'name': 'read', 'action': 'SCMP_ACT_LOG', 'includes': {'arches': ['SCMP_ARCH_X86_64', 'amd46']}} | syscalls[0].includes.arches[1]: "amd46" is no architecture
          7                                                       | syscalls[0]: must be an object
          {'name': 'read', 'action': 'SCMP_ACT_ERRNO', 'errnoRet': 4096} | syscalls[0].errnoRet: must be a whole number
          {'name': 'read', 'action': 'SCMP_ACT_LOG', 'args': [{'index': 6, 'op': 'SCMP_CMP_EQ'}]} | syscalls[0].args[0].index: must be from 0 to 5
          {'name': 'read', 'action': 'SCMP_ACT_LOG', 'args': [{'value': -1, 'op': 'SCMP_CMP_EQ'}]} | syscalls[0].args[0].value: must be a whole
          {'name': 'read', 'action': 'SCMP_ACT_LOG', 'args': [{'op': 'EQ'}]} | syscalls[0].args[0].op: is not SCMP_CMP_
          """)
  void aMalformedEntryIsNamed(String entry, String complaint) {
    assertThatThrownBy(
            () -> parse("{'defaultAction': 'SCMP_ACT_ALLOW', 'syscalls': [" + entry + "]}"))
        .isInstanceOf(Refusal.class)
        .hasMessageStartingWith("profile." + complaint);
  }

  @Test
  void aFilterHasASize() {
    var rule = new Filter.Rule(0, List.of(new Filter.Unequal(0, 0)), Answer.ALLOW);
    assertThatThrownBy(
            () ->
                Guard.filterOf(List.of(new Filter(Collections.nCopies(1000, rule), Answer.ALLOW))))
        .hasMessageContaining("the most is 4080");
  }
}

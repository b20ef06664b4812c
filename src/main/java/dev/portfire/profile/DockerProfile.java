package dev.portfire.profile;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads Docker's seccomp JSON, for a process on x86-64 that has no capability. */
final class DockerProfile {
  private static final int MAX_BYTES = 128 << 10;
  private static final int MAX_RULES = 4000;
  private static final int KERNEL = 6_012;
  private static final JsonMapper JSON =
      JsonMapper.builder()
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
          .build();

  /** A part of the profile, and where it stands. As in Docker, letter case is nothing to a key. */
  private record Entry(String path, JsonNode node) {
    Refusal refusal(String complaint) {
      return Refusal.invalid(path, complaint);
    }

    boolean isGiven() {
      return !node.isMissingNode() && !node.isNull();
    }

    Entry having(String keys) {
      if (isGiven() && !node.isObject()) {
        throw refusal("must be an object");
      }
      List<String> left = new ArrayList<>(List.of(keys.split(" ")));
      for (Map.Entry<String, JsonNode> field : node.properties()) {
        if (!left.removeIf(field.getKey()::equalsIgnoreCase)) {
          throw refusal(
              "has " + Text.quote(field.getKey()) + ", and may have each of these once: " + keys);
        }
      }
      return this;
    }

    Entry get(String key) {
      return new Entry(
          path + "." + key,
          node.propertyStream()
              .filter(field -> field.getKey().equalsIgnoreCase(key))
              .map(Map.Entry::getValue)
              .findFirst()
              .orElse(MissingNode.getInstance()));
    }

    List<Entry> list() {
      if (isGiven() && !node.isArray()) {
        throw refusal("must be an array");
      }
      return IntStream.range(0, node.size())
          .mapToObj(index -> new Entry(path + "[" + index + "]", node.get(index)))
          .toList();
    }

    String text() {
      if (!node.isTextual()) {
        throw refusal(isGiven() ? "must be a string" : "is required");
      }
      return node.asText().strip();
    }

    String upperCase() {
      return text().toUpperCase(Locale.ROOT);
    }

    long number(int bits) {
      if (isGiven()
          && (!node.isIntegralNumber()
              || node.bigIntegerValue().signum() < 0
              || node.bigIntegerValue().bitLength() > bits)) {
        throw refusal("must be a whole number of up to " + bits + " bits, without a sign");
      }
      return node.bigIntegerValue().longValue();
    }
  }

  private DockerProfile() {}

  /** It is text where it came over gRPC. */
  static Filter parse(String field, JsonNode given) {
    String text = given.isTextual() ? given.asText() : given.toString();
    if (text.length() > MAX_BYTES) {
      throw Refusal.invalid(field, "is over " + (MAX_BYTES >> 10) + " KiB");
    }
    try {
      return parse(new Entry(field, JSON.readTree(text.replaceFirst("^\ufeff", ""))));
    } catch (JsonProcessingException e) {
      throw Refusal.invalid(field, "is not JSON: " + Text.printable(e.getOriginalMessage(), 200));
    }
  }

  private static Filter parse(Entry profile) {
    profile.having(
        "defaultAction defaultErrnoRet defaultErrno architectures archMap flags syscalls comment");
    profile.get("architectures").list().forEach(DockerProfile::architecture);
    Answer otherwise =
        answer(
            profile.get("defaultAction"),
            profile.get("defaultErrnoRet"),
            profile.get("defaultErrno"));
    List<Filter.Rule> rules = new ArrayList<>();
    for (Entry entry : profile.get("syscalls").list()) {
      rules.addAll(
          rules(entry.having("name names action errnoRet errno args includes excludes comment")));
      if (rules.size() > MAX_RULES) {
        throw entry.refusal("makes over " + MAX_RULES + " rules, one for each name");
      }
    }
    // Where two rules fit a call, the one that forbids it wins.
    rules.sort(Comparator.comparing(rule -> rule.answer().equals(Answer.ALLOW)));
    return new Filter(List.copyOf(rules), otherwise);
  }

  private static List<Filter.Rule> rules(Entry entry) {
    Answer answer = answer(entry.get("action"), entry.get("errnoRet"), entry.get("errno"));
    List<Entry> arguments = entry.get("args").list();
    if (arguments.size() > 32) {
      throw entry.get("args").refusal("has over 32 conditions");
    }
    List<Filter.Condition> conditions = arguments.stream().map(DockerProfile::condition).toList();
    // As in runc, when two are on one argument, each is a rule of its own.
    List<List<Filter.Condition>> ways =
        arguments.stream().map(each -> each.get("index").number(3)).distinct().count()
                < arguments.size()
            ? conditions.stream().map(List::of).toList()
            : List.of(conditions);
    List<Entry> names =
        entry.get("name").isGiven() ? List.of(entry.get("name")) : entry.get("names").list();
    if (names.isEmpty() || (entry.get("name").isGiven() && !entry.get("names").list().isEmpty())) {
      throw entry.refusal("needs one of name and names");
    }
    List<Integer> calls = names.stream().flatMap(DockerProfile::call).toList();
    boolean included = !facts(entry.get("includes")).contains(false);
    boolean excluded = facts(entry.get("excludes")).contains(true);
    return included && !excluded
        ? calls.stream()
            .flatMap(call -> ways.stream().map(way -> new Filter.Rule(call, way, answer)))
            .toList()
        : List.of();
  }

  /** Docker passes over a name that it does not know, so that a misspelt ban bans nothing. */
  private static Stream<Integer> call(Entry entry) {
    String name = entry.text().toLowerCase(Locale.ROOT);
    if (Linux.findCall(name).isEmpty() && !Linux.isCallElsewhere(name)) {
      throw entry.refusal(Text.quote(entry.text()) + " is no system call");
    }
    return Linux.findCall(name).stream();
  }

  /** As Go or as libseccomp names it. */
  private static String architecture(Entry entry) {
    String name = entry.upperCase().replaceFirst("^SCMP_ARCH_", "");
    if (!name.matches(
        "AMD64|X86(_64)?|X32|I?386|AARCH64|ARM(64)?|(MIPS|PPC|S390|RISCV|LOONG|PARISC|SPARC)\\w*|M68K|SH(EB)?")) {
      throw entry.refusal(Text.quote(entry.text()) + " is no architecture");
    }
    return name;
  }

  /** For each thing that it asks of the process, whether that is so. */
  private static List<Boolean> facts(Entry asked) {
    asked.having("arches caps minKernel");
    List<Boolean> facts = new ArrayList<>();
    List<String> arches =
        asked.get("arches").list().stream().map(DockerProfile::architecture).toList();
    if (!arches.isEmpty()) {
      facts.add(arches.contains("AMD64") || arches.contains("X86_64"));
    }
    if (!asked.get("caps").list().isEmpty()) {
      facts.add(false);
    }
    Entry least = asked.get("minKernel");
    if (least.isGiven() && !least.text().isEmpty()) {
      if (!least.text().matches("\\d{1,3}\\.\\d{1,3}")) {
        throw least.refusal("must be like 4.8");
      }
      String[] parts = least.text().split("\\.", 2);
      facts.add(KERNEL >= 1000 * Integer.parseInt(parts[0]) + Integer.parseInt(parts[1]));
    }
    return facts;
  }

  private static Answer answer(Entry action, Entry number, Entry name) {
    Answer.Source source = Answer.Source.CUSTOM;
    int errno =
        name.isGiven() && !name.text().isEmpty()
            ? Linux.findError(name.upperCase())
                .orElseThrow(() -> name.refusal("is no error's name, such as EPERM"))
            : number.isGiven() ? (int) number.number(12) : Linux.error("EPERM");
    return switch (action.upperCase()) {
      case "SCMP_ACT_ALLOW", "SCMP_ACT_LOG" -> Answer.ALLOW;
      case "SCMP_ACT_ERRNO" -> source.fail(errno);
      case "SCMP_ACT_TRACE" -> source.fail(Linux.error("ENOSYS"));
      case "SCMP_ACT_TRAP" -> source.trap();
      case "SCMP_ACT_KILL", "SCMP_ACT_KILL_THREAD", "SCMP_ACT_KILL_PROCESS" -> source.kill();
      default ->
          throw action.refusal(
              Text.quote(action.text())
                  + " is not SCMP_ACT_ and one of ALLOW, LOG, ERRNO, TRACE, TRAP, KILL, KILL_THREAD"
                  + " and KILL_PROCESS");
    };
  }

  private static Filter.Condition condition(Entry entry) {
    entry.having("index value valueTwo op comment");
    int argument = (int) entry.get("index").number(31);
    if (argument > 5) {
      throw entry.get("index").refusal("must be from 0 to 5");
    }
    long value = entry.get("value").number(64);
    long second = entry.get("valueTwo").number(64);
    return switch (entry.get("op").upperCase()) {
      case "SCMP_CMP_EQ" -> new Filter.Equal(argument, -1, value);
      case "SCMP_CMP_MASKED_EQ" -> new Filter.Equal(argument, value, second & value);
      case "SCMP_CMP_NE" -> new Filter.Unequal(argument, value);
      case "SCMP_CMP_GT" -> new Filter.Above(argument, value);
      case "SCMP_CMP_LE" -> new Filter.AtMost(argument, value);
      case "SCMP_CMP_GE" ->
          value == 0 ? new Filter.AtMost(argument, -1) : new Filter.Above(argument, value - 1);
      case "SCMP_CMP_LT" ->
          value == 0 ? new Filter.Above(argument, -1) : new Filter.AtMost(argument, value - 1);
      default ->
          throw entry
              .get("op")
              .refusal("is not SCMP_CMP_ and one of EQ, NE, LT, LE, GT, GE and MASKED_EQ");
    };
  }
}

package dev.portfire.gate;

import dev.portfire.model.Text;
import java.net.URL;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One entry of an allow or a deny list: {@code [METHODS] TARGET [terminate] [approval]}.
 *
 * @param methods empty for all
 * @param target what it allows
 * @param reach what it forbids, or holds for approval, which is at least as much
 */
record Rule(
    String text,
    Set<String> methods,
    @Nullable String scheme,
    Target target,
    Target reach,
    @Nullable PathPattern path,
    boolean terminate,
    boolean approval) {
  private static final int MAX_LENGTH = 2048;
  private static final Pattern URL = Pattern.compile("(?i)([a-z][a-z0-9+.-]*)://([^/?#]*)(.*)");
  private static final Set<String> FLAGS = Set.of("terminate", "approval");

  static Rule parse(String written) {
    if (written.length() > MAX_LENGTH) {
      throw new Malformed("it is over " + MAX_LENGTH + " characters");
    }
    String text = written.strip();
    Deque<String> words =
        new ArrayDeque<>(List.of(text.replaceAll("\\s*,\\s+", ",").split("\\s+", -1)));
    Set<String> flags = new HashSet<>();
    while (words.size() > 1 && FLAGS.contains(words.getLast().toLowerCase(Locale.ROOT))) {
      flags.add(words.removeLast().toLowerCase(Locale.ROOT));
    }
    if (words.size() > 2 || (words.size() == 2 && !words.getFirst().matches("[A-Za-z,]+"))) {
      throw new Malformed("the form is [METHODS] TARGET [terminate] [approval]");
    }
    Set<String> methods = words.size() == 2 ? methodsOf(words.getFirst()) : Set.of();
    boolean terminate = flags.contains("terminate");
    boolean approval = flags.contains("approval");
    Matcher url = URL.matcher(words.getLast());
    if (!url.matches()) {
      Target target = Target.parse(words.getLast(), Target.WEB, Target.ALL);
      Target reach =
          methods.isEmpty() && flags.isEmpty()
              ? Target.parse(words.getLast(), Target.ALL, Target.ALL)
              : target;
      return new Rule(text, methods, null, target, reach, null, terminate, approval);
    }
    String scheme = url.group(1).toLowerCase(Locale.ROOT);
    if (!scheme.matches("https?")) {
      throw new Malformed("its scheme must be http or https. For other protocols, write HOST:PORT");
    }
    if (url.group(3).matches("/[0-9]{1,3}:[0-9*].*")) {
      throw new Malformed("a URL cannot have a range of addresses");
    }
    List<Target.Ports> usual =
        List.of(scheme.equals("http") ? Target.WEB.getFirst() : Target.WEB.getLast());
    return new Rule(
        text,
        methods,
        scheme,
        Target.parse(url.group(2), usual, usual),
        Target.parse(url.group(2), Target.WEB, Target.WEB),
        url.group(3).isEmpty() ? null : new PathPattern(url.group(3)),
        terminate,
        approval);
  }

  static Rule parseDenial(String written) {
    Rule rule = parse(written);
    if (rule.terminate || rule.approval) {
      throw new Malformed("terminate and approval are for rules that allow");
    }
    return rule;
  }

  private static Set<String> methodsOf(String list) {
    Set<String> methods = Set.copyOf(List.of(list.toUpperCase(Locale.ROOT).split(",", -1)));
    for (String method : methods) {
      if (!HttpHead.METHODS.contains(method)) {
        throw new Malformed(
            Text.quote(list)
                + " is not a list of HTTP's methods. Give each host a rule of its own");
      }
    }
    return methods;
  }

  /** Whether it says something of single requests. */
  boolean isConditional() {
    return !methods.isEmpty() || path != null;
  }

  /** Whether the gate must read HTTP, and so end TLS, to carry it out. */
  boolean readsHttp(Destination to) {
    return (isConditional() || terminate || (approval && (scheme != null || to.isWeb())))
        && reach.matches(to);
  }

  boolean allows(Attempt attempt) {
    return target.matches(attempt.to())
        && (scheme == null || scheme.equals(attempt.scheme()))
        && (methods.isEmpty() || (attempt.method() != null && methods.contains(attempt.method())))
        && (path == null || (attempt.path() != null && path.matches(attempt.readings().get())));
  }

  /** It errs towards yes: the scheme does not count, HEAD is a GET, and the path is blurred. */
  boolean catches(Attempt attempt) {
    String method = attempt.method();
    return reach.matches(attempt.to())
        && (methods.isEmpty()
            || method == null
            || methods.contains(method)
            || (method.equals("HEAD") && methods.contains("GET")))
        && (path == null || attempt.path() == null || path.mayMatch(attempt.readings().get()));
  }

  /** Whether this allows all that the other does. */
  boolean covers(Rule other) {
    return target.covers(other.target)
        && (scheme == null || scheme.equals(other.scheme))
        && (methods.isEmpty() || (!other.methods.isEmpty() && methods.containsAll(other.methods)))
        && (path == null || path.isEverything() || (other.path != null && path.covers(other.path)));
  }
}

package dev.portfire.e2b;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.build.BuildRequest;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Shipped;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** E2B's build steps, as a Dockerfile. */
final class Steps {
  /** A template's own size for its sandboxes is kept in these variables. */
  static final String CORES = "E2B_CPU_COUNT";

  static final String MEMORY = "E2B_MEMORY_MB";

  private static final Map<String, String> SHIPPED =
      Map.of("e2bdev/base", Catalogue.BASE, "e2bdev/code-interpreter", Shipped.INTERPRETER);

  private static final String ADD_USER =
      """
      id user >/dev/null 2>&1 || useradd -m -s /bin/bash user || adduser -D user
      mkdir -p /etc/sudoers.d && echo 'user ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/user\
      """;

  private static final String START =
      "(setsid bash -lc \"$0\" >/tmp/start.log 2>&1 </dev/null &); until bash -lc \"$1\"; do sleep"
          + " 0.5; done";

  private final List<String> lines = new ArrayList<>();

  /** For each line, the step that the SDK knows it by. */
  private final List<String> origins = new ArrayList<>();

  private final List<BuildRequest.RegistryLogin> logins = new ArrayList<>();
  private final @Nullable List<String> warmUp;
  private String step = "base";
  private String user = "user";
  private boolean forced;

  /**
   * @param uploads gives an upload's id for the hash of its files
   * @param userOf gives a template's user, where it is known
   */
  Steps(
      Asked asked,
      Map<String, String> sizes,
      UnaryOperator<String> uploads,
      Function<String, Optional<String>> userOf) {
    forced = asked.flag("force", false);
    begin(asked, userOf);
    int index = 0;
    for (Asked each : asked.objects("steps")) {
      step = Integer.toString(++index);
      add(each, uploads);
    }
    step = "finalize";
    sizes.forEach(this::assign);
    String start = asked.text("startCmd");
    String ready = asked.text("readyCmd");
    warmUp =
        start == null && ready == null
            ? null
            : List.of(
                "bash",
                "-c",
                START,
                requireNonNullElse(start, ":"),
                requireNonNullElse(ready, ":"));
    asked.done();
  }

  private void begin(Asked asked, Function<String, Optional<String>> userOf) {
    String template = asked.text("fromTemplate");
    String image = template != null ? TemplateCalls.ours(template) : asked.required("fromImage");
    String name = SHIPPED.getOrDefault(image.replaceFirst(":latest$", ""), image);
    line("FROM " + word("fromImage", name));
    if (asked.has("fromImageRegistry")) {
      Asked login = asked.object("fromImageRegistry");
      if (!login.required("type").equals("registry")) {
        throw Asked.unsupported(
            "fromImageRegistry.type", "must be registry, with a username and a password");
      }
      String host =
          name.matches("[^/]*[.:][^/]*/.*|localhost/.*") ? name.split("/", 2)[0] : "docker.io";
      logins.add(
          new BuildRequest.RegistryLogin(
              host, login.required("username"), login.required("password")));
    }
    if (template != null && !SHIPPED.containsValue(name)) {
      user = userOf.apply(name).orElse(user);
      return;
    }
    if (!SHIPPED.containsValue(name)) {
      line("USER root");
      line("RUN " + Call.tree(List.of("/bin/sh", "-c", ADD_USER)));
    }
    line("USER user");
    line("WORKDIR /home/user");
  }

  private void add(Asked asked, UnaryOperator<String> uploads) {
    String type = asked.required("type").toUpperCase(Locale.ROOT);
    List<String> given = asked.texts("args");
    IntFunction<String> argument = index -> index < given.size() ? given.get(index) : "";
    forced |= asked.flag("force", false);
    // The SDK has acted on these itself.
    Stream.of("forceUpload", "resolveSymlinks", "gzip").forEach(asked::flag);
    switch (type) {
      case "RUN" -> {
        String runner = argument.apply(1).isEmpty() ? user : argument.apply(1);
        line("USER " + word("user", runner));
        line("RUN " + Call.tree(List.of("bash", "-lc", argument.apply(0))));
        line("USER " + word("user", user));
      }
      case "COPY" -> {
        String owner = argument.apply(2).isEmpty() ? user : argument.apply(2);
        line(
            "COPY --from=@"
                + uploads.apply(asked.required("filesHash"))
                + " --chown="
                + word("user", owner)
                + (argument.apply(3).isEmpty() ? "" : " --chmod=" + word("mode", argument.apply(3)))
                + " "
                + Call.tree(List.of(literal(argument.apply(0)), literal(argument.apply(1)))));
      }
      case "ENV" -> {
        for (int at = 0; at < given.size(); at += 2) {
          assign(argument.apply(at), argument.apply(at + 1));
        }
      }
      case "WORKDIR" -> line("WORKDIR " + literal(argument.apply(0)));
      case "USER" -> {
        user = word("user", argument.apply(0));
        line("USER " + user);
      }
      default ->
          throw Asked.unsupported(
              "steps[].type", Text.quote(type) + " is not supported by Portfire");
    }
  }

  /** As in E2B, the value may name other variables. */
  private void assign(String name, String value) {
    line(
        "ENV "
            + word("a variable's name", name)
            + "=\""
            + value.replaceAll("[\\\\\"]", "\\\\$0")
            + "\"");
  }

  private static String word(String what, String text) {
    if (!text.matches("\\w[\\w.:/@-]*")) {
      throw Refusal.invalid(what, Text.quote(text) + " is not one plain word");
    }
    return text;
  }

  /** Text that a Dockerfile takes as it is. */
  private static String literal(String text) {
    return "'" + text.replace("'", "'\\''") + "'";
  }

  private void line(String text) {
    if (text.matches("(?s).*[\\r\\n].*")) {
      throw Asked.unsupported(
          "steps[].args", "a line break in a path or a variable is not supported by Portfire");
    }
    lines.add(text);
    origins.add(step);
  }

  /** Of the line that a failure's message names. */
  String stepOf(String message) {
    Matcher line = Pattern.compile("\\bline ([1-9][0-9]{0,5})\\b").matcher(message);
    return line.find() && Integer.parseInt(line.group(1)) <= origins.size()
        ? origins.get(Integer.parseInt(line.group(1)) - 1)
        : "finalize";
  }

  BuildRequest request(String name, BuildRequest.BuildLimits limits) {
    return new BuildRequest(
        name,
        null,
        null,
        null,
        null,
        String.join("\n", lines),
        null,
        null,
        null,
        forced,
        logins,
        null,
        null,
        null,
        limits,
        null,
        warmUp,
        null);
  }
}

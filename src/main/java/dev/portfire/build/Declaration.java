package dev.portfire.build;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.sandbox.Fields;
import dev.portfire.sandbox.RelativePaths;
import dev.portfire.template.Toolchain;
import dev.portfire.template.Traits;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What a template says of itself beyond an image's own settings.
 *
 * @param languages with none, those that are found in the image
 */
record Declaration(List<Toolchain> languages, List<String> warmUp, int poolSize) {
  static final Declaration NONE = new Declaration(List.of(), List.of(), 0);
  private static final int MAX_LANGUAGES = 32;
  private static final int MAX_POOL = 256;

  static Declaration of(Traits traits) {
    return new Declaration(traits.languages(), traits.warmUp(), traits.poolSize());
  }

  /** A pool takes memory for good, so only its owner can ask for one. */
  Declaration withoutPool() {
    return new Declaration(languages, warmUp, 0);
  }

  /** As a request, a recipe or an image's label has it. */
  record Asked(
      @Nullable List<BuildRequest.LanguageRequest> languages,
      @Nullable List<String> warmUp,
      @Nullable Long poolSize) {

    /** Checks it. What it leaves out stays as it was. */
    Declaration over(Declaration inherited) {
      return new Declaration(
          languages == null ? inherited.languages() : toolchains(languages),
          warmUp == null ? inherited.warmUp() : command("warm_up", warmUp),
          (int) Refusal.within("pool_size", poolSize, inherited.poolSize(), 0, MAX_POOL));
    }
  }

  private static List<Toolchain> toolchains(List<BuildRequest.LanguageRequest> asked) {
    if (asked.size() > MAX_LANGUAGES) {
      throw Refusal.invalid("languages", "there are over " + MAX_LANGUAGES);
    }
    List<Toolchain> all = new ArrayList<>();
    for (BuildRequest.LanguageRequest each : asked) {
      String field = "languages[" + all.size() + "]";
      Toolchain next = toolchain(field, each);
      if (all.stream()
          .anyMatch(
              other -> other.name().equals(next.name()) || (other.prestart() && next.prestart()))) {
        throw Refusal.invalid(field, "has the name of another, or is the second with prestart");
      }
      all.add(next);
    }
    return all;
  }

  private static Toolchain toolchain(String field, BuildRequest.LanguageRequest asked) {
    String name = Refusal.required(field + ".name", asked.name()).toLowerCase(Locale.ROOT);
    if (!name.matches("[a-z0-9][a-z0-9+#._-]{0,31}")) {
      throw Refusal.invalid(field + ".name", Text.quote(name) + " is not one short word");
    }
    String file =
        RelativePaths.check(field + ".file", Refusal.required(field + ".file", asked.file()));
    List<String> run = command(field + ".run", asked.run());
    if (run.isEmpty()) {
      throw Refusal.invalid(field + ".run", "is required");
    }
    List<String> compile = command(field + ".compile", asked.compile());
    List<String> preload = Fields.strings(field + ".preload", asked.preload());
    boolean prestart = Objects.equals(asked.prestart(), true) || !preload.isEmpty();
    if (prestart
        && !(compile.isEmpty()
            && !file.contains("/")
            && run.equals(List.of(run.getFirst(), file))
            && run.getFirst()
                .matches(".*python[\\d.]*" + (preload.isEmpty() ? "|(.*/)?node(js)?" : "")))) {
      throw Refusal.invalid(
          field + ".prestart",
          "is only for a run command like [python3, FILE] or [node, FILE], with no compiler. Only"
              + " Python can preload");
    }
    if (!preload.stream().allMatch(module -> module.matches("[\\w.]{1,200}"))) {
      throw Refusal.invalid(field + ".preload", "must be the names of modules");
    }
    return new Toolchain(
        name,
        file,
        compile,
        run,
        Text.printable(requireNonNullElse(asked.version(), ""), 100),
        prestart,
        preload);
  }

  private static List<String> command(String field, @Nullable List<String> words) {
    List<String> checked = Fields.strings(field, words);
    if (!checked.isEmpty() && checked.getFirst().isEmpty()) {
      throw Refusal.invalid(field, "must begin with a program's name");
    }
    return checked;
  }
}

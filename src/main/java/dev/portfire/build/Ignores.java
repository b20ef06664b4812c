package dev.portfire.build;

import com.google.re2j.Pattern;
import dev.portfire.image.Budget;
import dev.portfire.image.Node;
import dev.portfire.image.Raw;
import dev.portfire.image.Tree;
import dev.portfire.model.Disk;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A .dockerignore. The last pattern that matches a path, or a directory above it, decides. */
public final class Ignores {
  public static final String FILE = ".dockerignore";
  public static final int MAX_BYTES = 64 << 10;

  private record Rule(Pattern pattern, boolean keeps) {}

  private final List<Rule> rules = new ArrayList<>();

  private final Budget budget;

  public Ignores(String text) throws IOException {
    this(text, _ -> {});
  }

  private Ignores(String text, Budget budget) throws IOException {
    this.budget = budget;
    for (String line : text.lines().filter(each -> !each.startsWith("#")).toList()) {
      boolean keeps = line.strip().startsWith("!");
      String pattern = Copying.clean(line.strip().substring(keeps ? 1 : 0).strip());
      if (!pattern.isEmpty()) {
        rules.add(new Rule(Wildcards.compile(pattern), keeps));
      }
    }
  }

  /** By a path from the context's top. */
  public boolean hides(String path) throws IOException {
    for (Rule rule : rules.reversed()) {
      for (String part = path; !part.isEmpty(); part = Raw.parent(part)) {
        budget.spend(0);
        if (rule.pattern().matches(part)) {
          return !rule.keeps();
        }
      }
    }
    return false;
  }

  /** Whether something may be kept under a directory that is hidden. */
  public boolean hasExceptions() {
    return rules.stream().anyMatch(Rule::keeps);
  }

  /** Removes from a context what its own file hides. */
  static void prune(Tree context, Budget budget) throws IOException {
    byte[] file = context.read(FILE, MAX_BYTES).orElse(new byte[0]);
    new Ignores(Disk.textOf(file), budget).prune(context, "", context.root());
  }

  private void prune(Tree context, String path, Node directory) throws IOException {
    for (String name : List.copyOf(directory.children().keySet())) {
      String inner = Raw.join(path, name);
      Node node = context.findLink(inner).orElseThrow();
      prune(context, inner, node);
      if (node.children().isEmpty() && hides(Raw.text(inner))) {
        context.remove(inner);
      }
    }
  }
}

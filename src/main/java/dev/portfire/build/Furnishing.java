package dev.portfire.build;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.portfire.image.Attributes;
import dev.portfire.image.Content;
import dev.portfire.image.Node;
import dev.portfire.image.Raw;
import dev.portfire.image.Tree;
import dev.portfire.model.Text;
import dev.portfire.template.ImageConfig;
import dev.portfire.template.Toolchain;
import dev.portfire.template.Traits;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Adds to an image's tree what a guest needs of it. Doing it twice changes nothing more. */
final class Furnishing {
  private static final String USUAL_HOME = "home/user";
  private static final String MOUNTED = "(?s)(dev|proc|sys|run)(/.*)?";
  private static final List<String> TEMPORARY = List.of("tmp", "var/tmp");

  private final Tree tree;

  private Furnishing(Tree tree) {
    this.tree = tree;
  }

  /** Enough to boot it with a writable root. */
  static void forStep(Tree tree, Accounts.User user) throws IOException {
    var furnishing = new Furnishing(tree);
    furnishing.addBasics();
    // In the base template all files are root's, and only a sandbox's start mends that.
    if (user.home().equals(Traits.BASE.home())
        && tree.find(tree.resolve(USUAL_HOME))
            .filter(home -> home.isDirectory() && home.attributes().uid() == 0)
            .isPresent()) {
      furnishing.handOver(tree.resolve(USUAL_HOME), user);
    }
    furnishing.writeLayout(List.of());
  }

  /** Gives the user a home and a working directory. The traits declare only what was found. */
  static Traits forTemplate(Tree tree, ImageConfig config) throws IOException {
    var furnishing = new Furnishing(tree);
    furnishing.addBasics();
    return furnishing.settle(config);
  }

  private void addBasics() throws IOException {
    tree.remove("dev");
    for (String path : List.of("dev", "proc", "sys", "run", "run/portfire", "tmp", "var/tmp")) {
      if (tree.findLink(path).filter(Node::isDirectory).isEmpty()) {
        tree.remove(path);
      }
      Node directory = tree.makeDirectory(path);
      if (TEMPORARY.contains(path)) {
        directory.change(directory.attributes().withPermissions(01777));
      }
    }
    tree.root().change(tree.root().attributes().withPermissions(0755));
    write("etc/hostname", "portfire\n");
    write("etc/hosts", "127.0.0.1\tlocalhost portfire\n::1\tlocalhost ip6-localhost\n");
    write("etc/resolv.conf", "nameserver 127.0.0.1\n");
  }

  private void write(String path, String raw) throws IOException {
    tree.put(
        path,
        new Node(
            Attributes.plain(Attributes.FILE | 0644), Content.of(raw.getBytes(ISO_8859_1)), ""));
  }

  /** For the agent's layout.c. */
  private void writeLayout(List<String> writable) throws IOException {
    write(
        "dev/layout",
        writable.stream().map(path -> "/" + path + "\0").collect(Collectors.joining()));
  }

  private Traits settle(ImageConfig given) throws IOException {
    ImageConfig config =
        given.env().containsKey("PATH")
            ? given
            : given.withVariables(Map.of("PATH", Traits.FULL_PATH));
    Accounts.User user = config.user().isEmpty() ? usualUser() : named(config.user());
    String home = tree.resolve(Raw.of(config.env().getOrDefault("HOME", user.home())));
    if (home.isEmpty() || home.matches(MOUNTED) || isOther(home)) {
      home = tree.resolve(USUAL_HOME);
    }
    String directory = tree.resolve(Raw.of(config.workdir()));
    if (directory.isEmpty()) {
      directory = home;
    }
    if (directory.isEmpty() || directory.matches(MOUNTED) || home.matches(MOUNTED)) {
      throw new IOException(
          "no program can work in " + Text.quote(config.workdir()) + ". Choose another WORKDIR");
    }
    for (String path : List.of(home, directory)) {
      handOver(path, user);
    }
    writeLayout(outermost(List.of(home, directory)));
    return new Traits(
        config,
        user.name(),
        user.uid(),
        user.gid(),
        "/" + Raw.text(home),
        "/" + Raw.text(directory),
        locate(config, "bash").orElse("/bin/sh"),
        languages(config),
        List.of(),
        0);
  }

  private Accounts.User named(String user) throws IOException {
    try {
      return new Accounts(tree).resolve(user);
    } catch (IOException e) {
      throw new IOException("its last USER is " + Text.quote(user) + ": " + Text.cause(e), e);
    }
  }

  private boolean isOther(String path) throws IOException {
    return tree.find(path).filter(node -> !node.isDirectory()).isPresent();
  }

  /** Only the directory itself. What is in it stays whose it was. */
  private void handOver(String path, Accounts.User user) throws IOException {
    Node directory = tree.makeDirectory(path);
    Attributes attributes = directory.attributes();
    directory.change(
        attributes
            .ownedBy(user.uid(), user.gid())
            .withPermissions(attributes.permissions() | 0700));
  }

  /** One under /tmp would be hidden by what is mounted there, so /tmp is taken in its place. */
  private static List<String> outermost(List<String> paths) {
    List<String> lifted =
        paths.stream()
            .map(
                path ->
                    TEMPORARY.stream().filter(top -> isUnder(path, top)).findFirst().orElse(path))
            .distinct()
            .toList();
    return lifted.stream()
        .filter(path -> lifted.stream().noneMatch(top -> isUnder(path, top)))
        .toList();
  }

  private static boolean isUnder(String path, String directory) {
    return path.startsWith(directory + "/");
  }

  /** An image that names no user is not given root for that. */
  private Accounts.User usualUser() throws IOException {
    var accounts = new Accounts(tree);
    Optional<Accounts.User> listed = accounts.user("1000");
    if (listed.isPresent()) {
      return listed.get();
    }
    String name = accounts.user("user").isPresent() ? "portfire" : "user";
    append(Accounts.PASSWD, name + ":x:1000:1000::/" + USUAL_HOME + ":/bin/sh");
    if (!accounts.hasGroup("1000") && !accounts.hasGroup(name)) {
      append(Accounts.GROUP, name + ":x:1000:");
    }
    return new Accounts.User(name, 1000, 1000, USUAL_HOME);
  }

  private void append(String path, String line) throws IOException {
    String old = Raw.of(tree.read(path, Accounts.MAX_BYTES).orElse(new byte[0]));
    write(path, old + (old.isEmpty() || old.endsWith("\n") ? "" : "\n") + line + "\n");
  }

  private Optional<String> locate(ImageConfig config, String program) throws IOException {
    for (String directory : config.env().getOrDefault("PATH", "").split(":", 100)) {
      if (directory.startsWith("/")
          && tree.find(Raw.of(directory + "/" + program))
              .filter(node -> node.is(Attributes.FILE))
              .isPresent()) {
        return Optional.of(directory + "/" + program);
      }
    }
    return Optional.empty();
  }

  private List<Toolchain> languages(ImageConfig config) throws IOException {
    List<Toolchain> found = new ArrayList<>();
    for (Toolchain each :
        Stream.of(
                Toolchain.interpreted("python", "main.py", "python3"),
                Toolchain.interpreted("javascript", "main.js", "node"),
                Toolchain.interpreted("bash", "main.sh", "bash"),
                Toolchain.interpreted("sh", "main.sh", "sh"))
            .toList()) {
      if (locate(config, each.run().getFirst()).isPresent()) {
        found.add(each);
      }
    }
    return found;
  }
}

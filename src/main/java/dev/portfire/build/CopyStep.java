package dev.portfire.build;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.ByteSource;
import dev.portfire.image.Attributes;
import dev.portfire.image.Layer;
import dev.portfire.image.Node;
import dev.portfire.image.Raw;
import dev.portfire.image.TarReader;
import dev.portfire.image.Tree;
import dev.portfire.image.Unpacking;
import dev.portfire.model.Text;
import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** COPY, ADD and WORKDIR. They only move data, so they need no VM. */
final class CopyStep {
  private final Build build;
  private final Stack stack;
  private final Tree into;

  /** Fills a layer. */
  private interface Copier {
    void copy(Copying copying) throws IOException;
  }

  CopyStep(Build build, Stack stack) throws IOException {
    this.build = build;
    this.stack = stack;
    this.into = stack.tree(build.work());
  }

  /** From the root, for a path that may be relative to the working directory. */
  static String absolute(Stack stack, String path) {
    return Copying.clean(path.startsWith("/") ? path : stack.config().workdir() + "/" + path);
  }

  /** What it makes belongs to the present user. */
  Stack makeWorkdir() throws IOException {
    Accounts.User user = new Accounts(into).resolve(stack.config().user());
    return write(
        attributes -> attributes.ownedBy(user.uid(), user.gid()),
        copying -> copying.makeDirectory(Raw.of(stack.config().workdir())));
  }

  /** An equal layer from the cache is preferred, since its times are those of the earlier image. */
  private Stack write(UnaryOperator<Attributes> owner, Copier copier) throws IOException {
    Path written = build.work().newFile();
    String key;
    try (var layer = new Layer.Writer(written, build.work())) {
      var copying = new Copying(into, layer, owner);
      copier.copy(copying);
      layer.finish();
      key = copying.key();
    }
    Optional<Path> known = build.cached(key);
    return stack.plus(
        known.isPresent() ? known.get() : build.cache().add(Cache.LAYER, key, written), key);
  }

  /**
   * @param from the context, another stage or an image
   */
  Stack copy(Instruction step, Words words, Tree from, boolean isContext) throws IOException {
    List<String> arguments = words.arguments();
    String named = words.expand(arguments.getLast());
    boolean isDirectory = named.matches("(?s)(.*/)?\\.{0,2}");
    String destination = Raw.of(absolute(stack, named));
    UnaryOperator<Attributes> owner = ownerOf(words);
    UnaryOperator<Attributes> mode =
        words.flag("chmod").map(text -> Modes.parse(step, text)).orElse(UnaryOperator.identity());
    UnaryOperator<Attributes> asked = attributes -> mode.apply(owner.apply(attributes));
    UnaryOperator<Attributes> change =
        attributes -> asked.apply(isContext ? attributes.ownedBy(0, 0) : attributes);
    return write(
        owner,
        copying -> {
          int files = 0;
          for (String word : arguments.subList(0, arguments.size() - 1)) {
            for (Copying.Source source : sourcesOf(step, words, word, from)) {
              Optional<Copying.Source> unpacked =
                  step.keyword() == Instruction.Keyword.ADD && !isUrl(words.expand(word))
                      ? unpack(source)
                      : Optional.empty();
              files += source.node().isDirectory() || unpacked.isPresent() ? 0 : 1;
              if (files > 1
                  && !isDirectory
                  && into.find(destination).filter(Node::isDirectory).isEmpty()) {
                throw new IOException("with several files, the destination must end in a slash");
              }
              copying.copy(
                  unpacked.orElse(source),
                  destination,
                  isDirectory,
                  unpacked.isPresent() ? asked : change);
            }
          }
        });
  }

  /** As in Docker, a user without a group has the group of the same number. */
  private UnaryOperator<Attributes> ownerOf(Words words) throws IOException {
    Optional<String> flag = words.flag("chown");
    if (flag.isEmpty()) {
      return UnaryOperator.identity();
    }
    Accounts.User user = new Accounts(into).resolve(flag.get());
    int gid = flag.get().matches("\\d+") ? user.uid() : user.gid();
    return attributes -> attributes.ownedBy(user.uid(), gid);
  }

  private static boolean isUrl(String source) {
    return source.matches("(?is)https?://.*");
  }

  private List<Copying.Source> sourcesOf(Instruction step, Words words, String word, Tree from)
      throws IOException {
    for (Instruction.Heredoc heredoc : step.heredocs()) {
      if (heredoc.marker().equals(word)) {
        String text =
            heredoc.expands() ? words.expandDocument(heredoc.content()) : heredoc.content();
        return List.of(
            Copying.Source.of(heredoc.name(), ByteSource.wrap(text.getBytes(UTF_8)), 0644));
      }
    }
    String source = words.expand(word);
    if (source.matches("(?is)(git@|git://|ssh://).*|https?://.*\\.git(#.*)?")) {
      throw step.refusal("of a Git repository is not supported. Clone it in a RUN");
    }
    if (isUrl(source) && step.keyword() == Instruction.Keyword.ADD) {
      return List.of(download(source, words.flag("checksum")));
    }
    if (words.flag("checksum").isPresent()) {
      throw step.refusal("--checksum is only for a URL");
    }
    List<Copying.Source> found = Copying.find(from, source, build.work());
    if (found.isEmpty() && !Wildcards.hasAny(source)) {
      throw new IOException(
          Text.quote(source)
              + (step.flags().containsKey("from")
                  ? " is not there"
                  : " is not in the context, or " + Ignores.FILE + " hides it"));
    }
    return found;
  }

  private Copying.Source download(String url, Optional<String> checksum) throws IOException {
    ByteSource content =
        build
            .downloads()
            .persist(
                () -> build.fetcher().get(url, Map.of()),
                response -> {
                  if (response.status() != 200) {
                    throw new Downloads.Final("the server answered " + response.status());
                  }
                  return build.downloads().save(response, build.work().mostBytes());
                });
    if (checksum.isPresent()) {
      Manifests.verify(
          "the download", Text.printable(checksum.get(), 100), build.importer().digestOf(content));
    }
    String path =
        url.replaceAll("(?is)^https?://[^/?#]*|[?#].*", "")
            .replaceAll("%(?!\\p{XDigit}{2})|%(?=00)", "%25");
    String name = Raw.last(Copying.clean(URLDecoder.decode(path.replace("+", "%2B"), UTF_8)));
    return Copying.Source.of(name.isEmpty() ? "download" : name, content, 0600);
  }

  /** A tar, compressed or not, is known by its content. */
  private Optional<Copying.Source> unpack(Copying.Source source) throws IOException {
    if (!source.node().is(Attributes.FILE) || !isTar(source)) {
      return Optional.empty();
    }
    try (InputStream tar = Unpacking.of(source.node().content().open())) {
      var tree = new Tree(build.work());
      tree.apply(build.cache().write(layer -> TarReader.copy(tar, layer, false, build.work())));
      return Optional.of(new Copying.Source(source.name(), tree.root()));
    }
  }

  private static boolean isTar(Copying.Source source) {
    try (InputStream raw = source.node().content().open();
        InputStream start = Unpacking.of(raw)) {
      return TarReader.isHeader(start.readNBytes(512));
    } catch (IOException onlyLooksCompressed) {
      return false;
    }
  }
}

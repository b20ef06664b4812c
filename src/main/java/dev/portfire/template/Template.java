package dev.portfire.template;

import dev.portfire.channel.Account;
import dev.portfire.model.Capability;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Level;
import dev.portfire.model.Refusal;
import dev.portfire.model.Shape;
import dev.portfire.model.Text;
import dev.portfire.vmm.Machine;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A read-only root image, with what boots it. The files are pinned in the home.
 *
 * @param name as it was asked for, with its tag or digest
 */
public record Template(
    String name, Path kernel, Path initramfs, Path root, String digest, Traits traits) {
  /** Whom the base template's programs run as. */
  public static final Account USER = Traits.BASE.account();

  /** With the base template's user. */
  public Template(String name, Path kernel, Path initramfs, Path root, List<Language> languages) {
    this(
        name,
        kernel,
        initramfs,
        root,
        "sha256:" + imageOf(root),
        Traits.BASE.declaring(languages.stream().map(Language::toolchain).toList(), List.of(), 0));
  }

  /** That of the base template's programs. */
  public static Map<String, String> environment(Map<String, String> requested) {
    return Traits.BASE.environment(requested);
  }

  /** The SHA-256 that a pinned file is named by, also where it is a tenant's own copy. */
  public static String imageOf(Path file) {
    return file.getFileName().toString().split("\\.", 2)[0];
  }

  /** Those of its languages that are built in. */
  public List<Language> languages() {
    return Arrays.stream(Language.values())
        .filter(language -> traits.language(language.word()).isPresent())
        .toList();
  }

  /** One that is built in. */
  public Language language(String name) {
    return languages().stream()
        .filter(language -> language.word().equalsIgnoreCase(name))
        .findFirst()
        .orElseThrow(() -> unknown(name, languages().stream().map(Language::word).toList()));
  }

  /** Without a name, its first. A name may also be a file's extension. */
  public Toolchain toolchain(@Nullable String name) {
    List<Toolchain> all = traits.languages();
    if (all.isEmpty()) {
      throw Refusal.of(
          ErrorCode.UNKNOWN_LANGUAGE,
          "language",
          "the template " + this.name + " has none. Give a command, or build it with languages");
    }
    return name == null
        ? all.getFirst()
        : (name.startsWith(".") ? byExtension(Shipped.extensionOf(name)) : traits.language(name))
            .orElseThrow(() -> unknown(name, all.stream().map(Toolchain::name).toList()));
  }

  /**
   * The first whose file ends so, or is of the same language. One that says nothing picks the
   * first.
   */
  private Optional<Toolchain> byExtension(String extension) {
    Optional<String> language = Shipped.languageOf(extension);
    return traits.languages().stream()
        .filter(each -> Shipped.extensionOf(each.file()).equals(extension))
        .findFirst()
        .or(
            () ->
                traits.languages().stream()
                    .filter(
                        each ->
                            language.isEmpty()
                                || language.equals(
                                    Shipped.languageOf(Shipped.extensionOf(each.file()))))
                    .findFirst());
  }

  /** One whose user is root needs the tenant's grant. */
  public void requireAllowed(boolean root) {
    if (traits.needsRoot() && !root) {
      throw Refusal.of(
          ErrorCode.FORBIDDEN,
          "template",
          name
              + " runs as root. That needs a grant with root, and in a sandbox also the field"
              + " root");
    }
  }

  static Refusal unknown(String language, List<String> known) {
    return Refusal.of(
        ErrorCode.UNKNOWN_LANGUAGE, "language", Text.quote(language) + " is not one of " + known);
  }

  /** The same content in files of the tenant's own, so that its VMs share no page with others'. */
  public Template copyFor(String tenant) {
    UnaryOperator<Path> own = file -> Path.of(file + "." + tenant);
    return new Template(
        name, own.apply(kernel), own.apply(initramfs), own.apply(root), digest, traits);
  }

  public List<Path> files() {
    return List.of(kernel, initramfs, root);
  }

  public Machine machine(Shape shape) {
    return new Machine(kernel, initramfs, root, shape);
  }

  /** On an earlier root image, by its file's name. */
  public Template withRoot(String image) {
    return new Template(name, kernel, initramfs, root.resolveSibling(image), digest, traits);
  }

  /** Another template on the same kernel. */
  public Template other(String otherName, Path otherRoot, String otherDigest, Traits otherTraits) {
    return new Template(otherName, kernel, initramfs, otherRoot, otherDigest, otherTraits);
  }

  /** Refuses a level that cannot run its user. */
  public void requireOf(Level level) {
    level.requireIf(traits.needsRoot(), Capability.ROOT, "template");
    level.requireIf((traits.uid() | traits.gid()) >>> 16 != 0, Capability.HIGH_IDS, "template");
  }
}

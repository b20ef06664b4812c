package dev.portfire.template;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.tenant.Tenant;
import dev.portfire.vmm.Owner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the template that a tenant asks for. */
public final class Catalogue {
  public static final String BASE = "base";
  private static final int MAX_LISTED = 30;

  private final Images images;
  private final Template base;
  private final Path built;
  private final @Nullable Versions versions;
  private final Multiset<Template> held = ConcurrentHashMultiset.create();
  private volatile Consumer<String> supplier = _ -> {};

  /** With the base template alone. */
  public Catalogue(Path built, Path home, Owner owner) throws IOException {
    this(built, home, owner, null);
  }

  /**
   * Pins the built guest.
   *
   * @param built holds each of the guest's files, and its checksum in NAME.sha256
   */
  public Catalogue(Path built, Path home, Owner owner, @Nullable Versions versions)
      throws IOException {
    this.built = built;
    this.versions = versions;
    images = new Images(home, owner.workspace());
    base =
        new Template(
            BASE,
            images.pin(built, "vmlinux"),
            images.pin(built, "initramfs"),
            images.pin(built, "root.erofs"),
            List.of(Language.values()));
  }

  public Images images() {
    return images;
  }

  public Template base() {
    return base;
  }

  /** Each of the base template's Debian packages, as NAME_VERSION. */
  public List<String> basePackages() throws IOException {
    return Files.readAllLines(built.resolve("packages"));
  }

  /**
   * It is called with the name of a shipped template that is wanted and not there. It may block.
   */
  public void supplyWith(Consumer<String> builder) {
    supplier = builder;
  }

  /** The template that was asked for, else the one for the language. */
  public static String nameFor(@Nullable String template, @Nullable String asked) {
    String language =
        asked == null ? null : Shipped.languageOf(asked.toLowerCase(Locale.ROOT)).orElse(asked);
    if (template != null || language == null || Traits.BASE.language(language).isPresent()) {
      return requireNonNullElse(template, BASE);
    }
    String shipped = Shipped.BY_LANGUAGE.get(language.toLowerCase(Locale.ROOT));
    if (shipped == null) {
      throw Template.unknown(
          language,
          Stream.concat(
                  Traits.BASE.languages().stream().map(Toolchain::name),
                  Shipped.BY_LANGUAGE.keySet().stream())
              .toList());
    }
    return shipped;
  }

  /** If it is a shipped template that nobody has built yet, waits while it is. */
  public void supply(String tenant, String asked) {
    Reference.tryParse(asked)
        .filter(wanted -> Shipped.NAMES.contains(wanted.name()) && wanted.digest().isEmpty())
        .filter(wanted -> wanted.tagOrLatest().equals(Reference.LATEST))
        .filter(wanted -> find(tenant, wanted).isEmpty())
        .ifPresent(wanted -> supplier.accept(wanted.name()));
  }

  public Optional<Template> find(String tenant, Reference wanted) {
    if (wanted.name().equals(BASE)) {
      return Optional.of(base)
          .filter(_ -> wanted.tagOrLatest().equals(Reference.LATEST))
          .filter(_ -> wanted.digest().isEmpty() || wanted.digest().equals(base.digest()));
    }
    return Optional.ofNullable(versions)
        .flatMap(table -> table.visible(tenant, wanted))
        .map(version -> of(version, wanted.toString()));
  }

  /** The name as it was asked for while that still stands for the version, else NAME@DIGEST. */
  public String nameOf(String tenant, String asked, String digest) {
    Reference wanted = Reference.parse("template", asked);
    return find(tenant, wanted).filter(now -> now.digest().equals(digest)).isPresent()
        ? asked
        : new Reference(wanted.name(), "", digest).toString();
  }

  public Template of(Version version, String name) {
    return base.other(name, images.path(version.image()), version.digest(), version.traits());
  }

  /** Has a tenant's own files in place of the shared ones, if it is dedicated. */
  public Template of(Tenant tenant, String name) {
    return forTenant(tenant, named(tenant.name(), name));
  }

  public static Template forTenant(Tenant tenant, Template template) {
    return tenant.dedicated() ? template.copyFor(tenant.name()) : template;
  }

  /** One that belongs to all. */
  public Template named(String name) {
    return named(Version.EVERYONE, name);
  }

  private Template named(String tenant, String name) {
    return name.equals(BASE)
        ? base
        : Reference.tryParse(name)
            .flatMap(wanted -> find(tenant, wanted))
            .orElseThrow(() -> unknown(tenant, name));
  }

  private Refusal unknown(String tenant, String name) {
    Stream<String> stored =
        Stream.ofNullable(versions)
            .flatMap(table -> Stream.of(tenant, Version.EVERYONE).map(own -> table.list(own, null)))
            .flatMap(List::stream)
            .flatMap(version -> version.tags().stream().map(tag -> version.name() + ":" + tag))
            .map(each -> each.replaceFirst(":latest$", ""));
    return Refusal.of(
        ErrorCode.UNKNOWN_TEMPLATE,
        "template",
        Text.quote(name)
            + " is not one of "
            + Stream.concat(Stream.of(BASE), stored).distinct().limit(MAX_LISTED).toList()
            + Shipped.find(name).map(each -> ". Run: portfire template build " + each).orElse(""));
  }

  /** Until the result is closed, its image is not collected. */
  public Undo hold(Template template) {
    if (template.equals(base)) {
      return new Undo();
    }
    try (var undo = new Undo()) {
      undo.own(images.hold(template.root()));
      held.add(template);
      undo.own(() -> held.remove(template));
      if (!images.obtain(Template.imageOf(template.root())) && !Files.exists(template.root())) {
        throw Refusal.of(
            ErrorCode.UNKNOWN_TEMPLATE,
            "template",
            "the image of " + template.name() + " is gone. Build it again");
      }
      return undo.handOver();
    } catch (IOException e) {
      throw new Refusal(
          ErrorCode.STORAGE_UNAVAILABLE,
          "cannot fetch the image of " + template.name() + ": " + Text.cause(e),
          e);
    }
  }

  public List<Template> held() {
    return List.copyOf(held.elementSet());
  }

  /** Makes a tenant's own files, if the template has such and they are not there yet. */
  public void provide(Template template) throws IOException {
    if (!template.equals(base)) {
      for (Path file : template.files()) {
        images.provide(file);
      }
    }
  }

  /** Only safe while no other process uses the home. */
  public void removeAllBut(List<Template> used) throws IOException {
    images.removeAllBut(
        () -> used.stream().flatMap(template -> template.files().stream()).collect(toSet()));
  }
}

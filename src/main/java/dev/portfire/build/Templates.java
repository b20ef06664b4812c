package dev.portfire.build;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toSet;

import dev.portfire.gate.Named;
import dev.portfire.image.ErofsReader;
import dev.portfire.image.Tree;
import dev.portfire.model.Chore;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Reference;
import dev.portfire.template.Shipped;
import dev.portfire.template.Template;
import dev.portfire.template.Toolchain;
import dev.portfire.template.Version;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenant;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The core's door for templates. */
public final class Templates implements Closeable {
  private static final int SECONDS_BETWEEN_ROUNDS = 60;

  private final Host host;
  private final Builds builds;
  private final Collector collector;
  private final Version base;
  private final Undo background = new Undo();

  /** Until the next round of upkeep. A change makes it due. */
  private final AtomicInteger secondsLeft = new AtomicInteger();

  public Templates(Host host, BuildOptions options, Path home) throws IOException {
    this.host = host;
    var cache = new Cache(home);
    builds = background.own(new Builds(host, options, cache, this::changed));
    collector = new Collector(host, cache, options.budgetMib());
    base = describe(host.catalogue());
    if (options.buildsOnFirstUse()) {
      host.catalogue().supplyWith(new FirstUses(host, options, builds)::supply);
    }
  }

  private static Version describe(Catalogue catalogue) throws IOException {
    Template base = catalogue.base();
    List<String> packages = catalogue.basePackages();
    return new Version(
        Version.EVERYONE,
        base.name(),
        base.digest(),
        Template.imageOf(base.root()),
        Files.size(base.root()),
        Files.getLastModifiedTime(base.root()).toInstant(),
        base.traits()
            .declaring(
                base.traits().languages().stream()
                    .map(each -> each.at(Recipes.versionOf(each.run().getFirst(), packages)))
                    .toList(),
                List.of(),
                0),
        List.of(Reference.LATEST));
  }

  private void changed() {
    secondsLeft.set(0);
  }

  /** Unless another process uses the home. */
  public void collect() throws IOException {
    host.owner().tidy(collector::collect);
  }

  /** A daemon's own work: the templates' pools, and collecting. */
  public synchronized void keepUp() {
    background.own(
        Chore.every(
            Duration.ofSeconds(1),
            "keeping up templates",
            () -> {
              if (secondsLeft.updateAndGet(left -> left == 0 ? SECONDS_BETWEEN_ROUNDS : left - 1)
                  == SECONDS_BETWEEN_ROUNDS) {
                collector.keepPools();
                collect();
              }
            }));
  }

  public Builds builds() {
    return builds;
  }

  /** A key that may change templates may also see them. */
  private Tenant tenantFor(Caller caller, Scope scope, @Nullable String asked) {
    if (scope != Scope.READ || !caller.has(Scope.TEMPLATES)) {
      caller.require(scope);
    }
    return host.tenants().visible(caller, requireNonNullElse(asked, caller.tenant()));
  }

  private List<Version> visible(Tenant tenant, @Nullable String name) {
    return Stream.of(
            Stream.of(base).filter(_ -> name == null || name.equals(base.name())),
            host.versions().list(tenant.name(), name).stream(),
            host.versions().list(Version.EVERYONE, name).stream())
        .flatMap(versions -> versions)
        .sorted(Comparator.comparing(Version::name))
        .toList();
  }

  public TemplateInfo.TemplateList list(Caller caller, TemplateInfo.TemplateQuery query) {
    String name = query.name() == null ? null : Reference.word("name", query.name());
    List<Version> all = visible(tenantFor(caller, Scope.READ, query.tenant()), name);
    Set<String> tagged =
        all.stream().filter(each -> !each.tags().isEmpty()).map(Version::name).collect(toSet());
    return new TemplateInfo.TemplateList(
        all.stream()
            .filter(each -> name != null || !each.tags().isEmpty() || !tagged.contains(each.name()))
            .map(TemplateInfo::of)
            .toList());
  }

  private static Reference referenceOf(@Nullable String name) {
    return Reference.parse("name", Refusal.required("name", name));
  }

  private Version find(Tenant tenant, Reference wanted) {
    Optional<Version> found =
        wanted.name().equals(base.name())
            ? host.catalogue().find(tenant.name(), wanted).map(_ -> base)
            : host.versions().visible(tenant.name(), wanted);
    return found.orElseThrow(() -> Refusal.notFound("template", wanted.toString()));
  }

  public TemplateInfo get(Caller caller, Named named) {
    return TemplateInfo.of(
        find(tenantFor(caller, Scope.READ, named.tenant()), referenceOf(named.name())));
  }

  private Version changeable(Caller caller, Version version) {
    if (version.equals(base)) {
      throw Refusal.of(ErrorCode.FORBIDDEN, "name", "the base template comes with the daemon");
    }
    if (version.isShared()) {
      caller.require(Scope.ADMIN);
    }
    return version;
  }

  public TemplateInfo tag(Caller caller, TemplateInfo.TagRequest request) {
    Tenant tenant = tenantFor(caller, Scope.TEMPLATES, request.tenant());
    String tag = Reference.word("tag", Refusal.required("tag", request.tag()));
    Version old = changeable(caller, find(tenant, referenceOf(request.name())));
    try (var _ = host.catalogue().hold(host.catalogue().of(old, old.name()))) {
      host.versions()
          .put(
              caller,
              old.tagged(tag),
              host.quota(),
              "template.tagged",
              Map.of("digest", old.digest(), "tag", tag));
    }
    changed();
    return TemplateInfo.of(
        host.versions().find(old.owner(), new Reference(old.name(), tag, "")).orElse(old));
  }

  /** A tag, a version, or with neither all of it. What stands on it goes on. */
  public TemplateInfo delete(Caller caller, Named named) {
    Tenant tenant = tenantFor(caller, Scope.TEMPLATES, named.tenant());
    Reference what = referenceOf(named.name());
    Version version =
        what.tag().isEmpty() && what.digest().isEmpty()
            ? visible(tenant, what.name()).stream().findFirst().orElseGet(() -> find(tenant, what))
            : find(tenant, what);
    host.versions().delete(caller, changeable(caller, version), what);
    changed();
    return TemplateInfo.of(version);
  }

  /** The stream is asked for once nothing can be refused any more. */
  public void export(Caller caller, Named named, Supplier<OutputStream> out) {
    Tenant tenant = tenantFor(caller, Scope.TEMPLATES, named.tenant());
    Version version = find(tenant, referenceOf(named.name()));
    Template template = host.catalogue().of(version, version.name());
    try (Work work = builds.beginTransfer(caller, tenant, true);
        var _ = host.catalogue().hold(template)) {
      Tree tree = ErofsReader.read(template.root(), work);
      host.audit()
          .note(
              caller.did(
                  "template.exported",
                  tenant.name(),
                  version.name(),
                  Map.of("digest", version.digest())));
      Export.write(version.name(), tree, version.traits(), out.get(), work);
    } catch (IOException e) {
      throw new Refusal(ErrorCode.INTERRUPTED, "the export was cut short: " + Text.cause(e), e);
    }
  }

  public TemplateInfo.LanguageList languages(Caller caller, @Nullable String asked) {
    Tenant tenant = tenantFor(caller, caller.has(Scope.RUN) ? Scope.RUN : Scope.READ, asked);
    List<TemplateInfo.LanguageInfo> all = new ArrayList<>();
    for (Version version : visible(tenant, null)) {
      if (version.tags().contains(Reference.LATEST)) {
        for (Toolchain each : version.traits().languages()) {
          all.add(
              new TemplateInfo.LanguageInfo(
                  each.name(),
                  each.version().isEmpty() ? null : each.version(),
                  version.name(),
                  true));
        }
      }
    }
    Shipped.BY_LANGUAGE.forEach(
        (language, template) -> {
          if (all.stream().noneMatch(each -> each.template().equals(template) && each.built())) {
            all.add(new TemplateInfo.LanguageInfo(language, null, template, false));
          }
        });
    all.sort(
        Comparator.comparing(TemplateInfo.LanguageInfo::name)
            .thenComparing(
                each ->
                    !each.template()
                        .equals(Shipped.BY_LANGUAGE.getOrDefault(each.name(), base.name()))));
    return new TemplateInfo.LanguageList(all);
  }

  /** Removes all that a deleted tenant had. */
  public void forget(String tenant) {
    builds.stopThoseOfTenant(tenant);
    host.versions().sweep();
    changed();
  }

  @Override
  public synchronized void close() {
    background.close();
  }
}

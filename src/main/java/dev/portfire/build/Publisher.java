package dev.portfire.build;

import com.google.common.base.Throwables;
import dev.portfire.image.Tree;
import dev.portfire.model.Digests;
import dev.portfire.model.Text;
import dev.portfire.pool.Guests;
import dev.portfire.sandbox.Fields;
import dev.portfire.store.StoredJson;
import dev.portfire.template.Catalogue;
import dev.portfire.template.ImageConfig;
import dev.portfire.template.Images;
import dev.portfire.template.ParkingFailure;
import dev.portfire.template.Reference;
import dev.portfire.template.Template;
import dev.portfire.template.Traits;
import dev.portfire.template.Version;
import dev.portfire.tenant.Reservation;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The end of a build: writes the image, tries it in a VM, and only then moves the tag. */
record Publisher(Host host, Order order, Build build) {
  private static final int MAX_TRAITS_BYTES = 128 << 10;
  private static final List<String> AGAINST_PARKING =
      List.of("PYTHONPATH", "PYTHONHOME", "PYTHONNOUSERSITE", "PYTHONSAFEPATH", "VIRTUAL_ENV");

  /** A root image, and what was found in it. */
  private record Root(String image, Traits traits) {}

  Version publish(Stack stack) throws IOException {
    check(stack.config());
    Root root = rootOf(stack);
    Declaration declared =
        order.declaration().over(stack.declared() != null ? stack.declared() : Declaration.NONE);
    Traits traits =
        root.traits()
            .declaring(
                declared.languages().isEmpty() ? root.traits().languages() : declared.languages(),
                declared.warmUp(),
                declared.poolSize());
    if (order.declaration().languages() != null
        && traits.parked().isPresent()
        && !canPark(traits.config())) {
      throw new IOException(
          "prestart and preload do not work with any of these variables: " + AGAINST_PARKING);
    }
    Version version =
        order.declaration().languages() == null && traits.parked().isPresent()
            ? triedWithInheritedPython(root, traits)
            : tried(versionOf(root, traits));
    build.work().spend(0);
    Map<String, String> detail = new HashMap<>(order.source());
    detail.put("digest", version.digest());
    detail.put("tag", order.name().tagOrLatest());
    detail.put("build", order.subject().runId());
    host.catalogue().images().send(root.image());
    host.versions().put(order.caller(), version, host.quota(), "template.built", detail);
    return stored(version).orElse(version);
  }

  private Version versionOf(Root root, Traits traits) throws IOException {
    String stored = StoredJson.write(traits);
    if (stored.length() > MAX_TRAITS_BYTES) {
      throw new IOException("its variables, commands and languages take over 128 KiB");
    }
    return new Version(
        order.owner(),
        order.name().name(),
        "sha256:" + Digests.of(root.image() + "\n" + stored),
        root.image(),
        Files.size(host.catalogue().images().path(root.image())),
        host.clock().instant(),
        traits,
        List.of(order.name().tagOrLatest()));
  }

  private Optional<Version> stored(Version version) {
    return host.versions()
        .find(version.owner(), new Reference(version.name(), "", version.digest()));
  }

  private Version tried(Version version) throws IOException {
    if (stored(version).isEmpty()) {
      tryOut(version);
    }
    return version;
  }

  /** The build did not ask for a parked Python, so it must not fail for want of one. */
  private Version triedWithInheritedPython(Root root, Traits traits) throws IOException {
    Version afresh =
        versionOf(
            root,
            traits.declaring(
                traits.languages().stream()
                    .map(each -> each.runsNode() ? each : each.startedAfresh())
                    .toList(),
                traits.warmUp(),
                traits.poolSize()));
    if (canPark(traits.config()) && (!order.usesCache() || stored(afresh).isEmpty())) {
      try {
        return tried(versionOf(root, traits));
      } catch (IOException e) {
        Throwable cause =
            Throwables.getCausalChain(e).stream()
                .filter(ParkingFailure.class::isInstance)
                .findFirst()
                .orElseThrow(() -> e);
        build
            .work()
            .say(
                "its Python cannot be started ahead, so each run will start its own. "
                    + cause.getMessage());
      }
    }
    return tried(afresh);
  }

  /** The parked interpreter is found through PYTHONPATH, and needs the user's site. */
  private static boolean canPark(ImageConfig config) {
    return AGAINST_PARKING.stream().noneMatch(config.env()::containsKey);
  }

  private static void check(ImageConfig config) {
    Fields.checkCommandLine(
        "env", Fields.variables(config.env()), Fields.strings("cmd", config.start(List.of())));
    Fields.strings("workdir", List.of(config.workdir(), config.user()));
  }

  /** It is held until the build is over. */
  private Root rootOf(Stack stack) throws IOException {
    Images images = host.catalogue().images();
    String key = stack.key() + StoredJson.write(stack.config());
    Optional<Root> known =
        build.cache().recall(key).flatMap(note -> StoredJson.tryRead(note, Root.class));
    if (known.isPresent() && order.usesCache()) {
      Path image = images.path(known.get().image());
      build.work().hold(images.hold(image));
      if (Files.exists(image)) {
        return known.get();
      }
    }
    build.work().say("writing the image");
    Tree tree = stack.tree(build.work());
    Traits traits = Furnishing.forTemplate(tree, stack.config());
    Path file = build.work().newFile();
    var root = new Root(build.writeImage(tree, file), traits);
    try (FileChannel written = FileChannel.open(file)) {
      written.force(true);
    }
    build.work().hold(images.hold(images.path(root.image())));
    images.add(file, root.image());
    build.cache().note(key, StoredJson.write(root));
    return root;
  }

  private void tryOut(Version version) throws IOException {
    Template shared = host.catalogue().of(version, version.name());
    Template template = order.isShared() ? shared : Catalogue.forTenant(order.tenant(), shared);
    template.requireAllowed(host.gate().grants().allowsRoot(order.tenant().name()));
    Guests guests = host.guestsFor(order.tenant());
    template.requireOf(host.levels().choose(null, order.tenant().minIsolation()));
    build.work().say("trying it in a VM");
    build.work().hold(host.catalogue().hold(template));
    try (var _ =
        host.admission().reserve(null, new Reservation(guests.usualMib(), 0, 0, 0), false)) {
      host.catalogue().provide(template);
      guests.tryOut(template);
    } catch (IOException e) {
      throw new IOException("no VM starts from it: " + Text.cause(e), e);
    }
  }
}

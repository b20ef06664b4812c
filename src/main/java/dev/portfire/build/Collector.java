package dev.portfire.build;

import static java.util.stream.Collectors.toSet;

import dev.portfire.model.Chore;
import dev.portfire.model.Disk;
import dev.portfire.model.Refusal;
import dev.portfire.pool.Spares;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Images;
import dev.portfire.template.Reference;
import dev.portfire.template.Template;
import dev.portfire.template.Version;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Tenant;
import dev.portfire.vmm.Sparse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Removes what nothing names any more, and past the budget first layers and snapshots, and then
 * versions without a tag. Only safe while no other process uses the home.
 */
record Collector(Host host, Cache cache, long budgetMib) {
  private static final Duration UPLOADS_LAST = Duration.ofHours(1);

  private static final Duration IN_USE_FOR = Duration.ofMinutes(30);

  /** Something that can be made again, or done without. */
  private record Spare(Instant used, long bytes, Chore.Work remove) {}

  private List<Tenant> tenants() {
    return host.tenants().list(Caller.ADMIN).tenants();
  }

  /** Each version, also as the dedicated tenants have it. */
  private List<Template> templates(List<Version> versions) {
    Catalogue catalogue = host.catalogue();
    List<Template> all = new ArrayList<>(List.of(catalogue.base()));
    versions.forEach(version -> all.add(catalogue.of(version, version.name())));
    for (Tenant tenant : tenants().stream().filter(Tenant::dedicated).toList()) {
      all.add(catalogue.base().copyFor(tenant.name()));
      versions.stream()
          .filter(version -> version.isShared() || version.owner().equals(tenant.name()))
          .forEach(
              version -> all.add(catalogue.of(version, version.name()).copyFor(tenant.name())));
    }
    return all;
  }

  /** A template's pool is of its tag latest. */
  void keepPools() {
    List<Spares.Wish> wishes = new ArrayList<>();
    for (Version outline : host.versions().outlines()) {
      Version version =
          outline.tags().contains(Reference.LATEST)
              ? host.versions()
                  .find(outline.owner(), new Reference(outline.name(), "", ""))
                  .orElse(outline)
              : outline;
      if (version.traits().poolSize() > 0) {
        Template template = host.catalogue().of(version, version.name());
        if (version.isShared()) {
          wishes.add(new Spares.Wish(null, template));
        } else {
          host.tenants()
              .find(version.owner())
              .filter(tenant -> !tenant.dedicated())
              .ifPresent(tenant -> wishes.add(new Spares.Wish(tenant.name(), template)));
        }
      }
    }
    host.spares().keep(wishes.stream().filter(this::isProvided).toList());
  }

  /** In a fleet, another host may have built it. */
  private boolean isProvided(Spares.Wish wish) {
    try {
      host.catalogue().provide(wish.template());
      return true;
    } catch (IOException | Refusal notNow) {
      return false;
    }
  }

  void collect() throws IOException {
    removeUnnamed();
    long over = usedBytes() - (budgetMib << 20);
    List<Spare> spares =
        over > 0
            ? Stream.of(caches(), host.catalogue().images().areCopies() ? copies() : untagged())
                .flatMap(kind -> kind.stream().sorted(Comparator.comparing(Spare::used)))
                .toList()
            : List.of();
    for (Spare spare : spares) {
      if (over > 0) {
        spare.remove().run();
        over -= spare.bytes();
      }
    }
    if (!spares.isEmpty()) {
      removeUnnamed();
    }
  }

  private void removeUnnamed() throws IOException {
    Catalogue catalogue = host.catalogue();
    catalogue.images().removeAllBut(this::namedFiles);
    host.guests()
        .removeAllBut(
            Stream.concat(catalogue.held().stream(), templates(host.versions().outlines()).stream())
                .toList());
    List<Path> files = cache.files();
    Set<String> tenants = tenants().stream().map(Tenant::name).collect(toSet());
    Instant tooOld = host.clock().instant().minus(UPLOADS_LAST);
    for (Path file : files) {
      if (!tenants.contains(Cache.tenantOf(file))
          || (Cache.isUpload(file)
              && Files.getLastModifiedTime(file).toInstant().isBefore(tooOld))) {
        cache.remove(file);
      }
    }
  }

  private Set<Path> namedFiles() {
    return Stream.concat(
            Stream.concat(
                    templates(host.versions().outlines()).stream(),
                    host.spares().templates().stream())
                .flatMap(template -> template.files().stream()),
            filesInUse().stream())
        .collect(Collectors.toCollection(HashSet::new));
  }

  private Stream<Path> sandboxFiles() {
    return host.sandboxImages().get().stream().map(host.catalogue().images()::path);
  }

  private List<Spare> caches() throws IOException {
    List<Spare> spares = new ArrayList<>();
    for (Path file : cache.files()) {
      if (!Cache.isUpload(file)) {
        spares.add(
            new Spare(
                Files.getLastModifiedTime(file).toInstant(),
                Files.size(file),
                () -> cache.remove(file)));
      }
    }
    List<Template> busy = new ArrayList<>(host.catalogue().held());
    busy.addAll(host.spares().templates());
    busy.add(host.catalogue().base());
    for (Path snapshot : host.guests().storedBeside(busy)) {
      if (Files.isDirectory(snapshot)) {
        spares.add(
            new Spare(
                host.guests().lastUse(snapshot),
                bytesOf(snapshot),
                () -> host.guests().remove(snapshot)));
      }
    }
    return spares;
  }

  private List<Spare> untagged() {
    List<Spare> spares = new ArrayList<>();
    Set<String> inUse =
        Stream.concat(sandboxFiles(), host.catalogue().images().held().stream())
            .map(Template::imageOf)
            .collect(toSet());
    for (Version version : host.versions().outlines()) {
      if (version.tags().isEmpty() && !inUse.contains(version.image())) {
        spares.add(
            new Spare(
                version.createdAt(),
                version.bytes(),
                () -> host.versions().forgetUntagged(version)));
      }
    }
    return spares;
  }

  /** A host of a fleet gives up its own copies, and no version. */
  private List<Spare> copies() throws IOException {
    Images images = host.catalogue().images();
    return images.files().stream()
        .map(
            file ->
                new Spare(
                    images.lastUse(file),
                    file.toFile().length(),
                    () -> images.removeAllBut(() -> allFilesBut(file))))
        .toList();
  }

  private Set<Path> allFilesBut(Path file) {
    Set<Path> kept = namedFiles();
    kept.remove(file);
    kept.addAll(filesInUse());
    return kept;
  }

  /** In a fleet, a sandbox that resumes here is on nobody's list yet. */
  private Set<Path> filesInUse() {
    Catalogue catalogue = host.catalogue();
    Set<Path> files = new HashSet<>(catalogue.images().usedSince(Instant.now().minus(IN_USE_FOR)));
    files.addAll(catalogue.base().files());
    host.spares().templates().forEach(template -> files.addAll(template.files()));
    sandboxFiles().forEach(files::add);
    return files;
  }

  private static long bytesOf(Path snapshot) throws IOException {
    long bytes = 0;
    for (Path file : Files.isDirectory(snapshot) ? Disk.list(snapshot) : List.<Path>of()) {
      bytes += Sparse.dataBytes(file);
    }
    return bytes;
  }

  /** Uploads have a limit of their own, and must not push out what is another tenant's. */
  private long usedBytes() throws IOException {
    long bytes = 0;
    for (Path file : cache.files()) {
      bytes += Cache.isUpload(file) ? 0 : file.toFile().length();
    }
    for (Path image : host.catalogue().images().files()) {
      bytes += image.toFile().length();
    }
    for (Path snapshot : host.guests().storedBeside(List.of())) {
      bytes += bytesOf(snapshot);
    }
    return bytes;
  }
}

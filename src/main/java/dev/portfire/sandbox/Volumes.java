package dev.portfire.sandbox;

import dev.portfire.fleet.Fleet;
import dev.portfire.gate.Named;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.storage.Locker;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import dev.portfire.vmm.Blank;
import dev.portfire.vmm.Drives;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Tenants' volumes, and who has each. A sandbox has its volumes until it is dead, paused or not.
 */
public final class Volumes {
  static final String KIND = "volume";
  private static final long USUAL_MIB = 1024;
  private static final Pattern THE_GUESTS_OWN =
      Pattern.compile("/|/(dev|proc|sys|run|usr|etc)(/.*)?", Pattern.DOTALL);

  /** A disk that outlives sandboxes. */
  @Schema
  public record Volume(
      String id,
      String tenant,
      String name,
      long sizeMib,
      Instant createdAt,
      @Schema(description = "The sandbox that may write to it.") @Nullable String writer,
      List<String> readers) {}

  /** A new volume. */
  @Schema(additionalProperties = Schema.False.class)
  public record VolumeRequest(
      @Schema(description = "The caller's own by default.") @Nullable String tenant,
      @Nullable String name,
      @Schema(description = "1024 by default.") @Nullable Long sizeMib) {}

  /** Volumes, by name. */
  @Schema
  public record VolumeList(List<Volume> volumes) {}

  private final Wards wards;
  private final Items items;
  private final Blank blank;

  private volatile Claims claims;

  Volumes(Wards wards, Blank blank) {
    this.wards = wards;
    this.blank = blank;
    items = new Items(KIND, wards);
    claims = new LocalClaims(items);
  }

  /** From now on, claims hold on all hosts. */
  void share(Fleet fleet, Predicate<String> isBeingMade) {
    var shared = new FleetClaims(fleet, items, isBeingMade);
    fleet.enlist(shared);
    claims = shared;
  }

  public Volume create(Caller caller, VolumeRequest request) {
    String tenant = items.tenantFor(caller, Scope.RUN, request.tenant());
    String name = items.requireFree(tenant, Refusal.required("name", request.name()));
    long bytes =
        Refusal.within(
                "size_mib",
                request.sizeMib(),
                USUAL_MIB,
                SandboxOptions.SMALLEST_DISK_MIB,
                Drives.LARGEST >> 20)
            << 20;
    wards.registry().requireDisk(tenant, bytes);
    wards.requireHostDisk().run();
    try (var undo = new Undo()) {
      Locker locker = wards.lockers().make(undo);
      locker.format(blank, bytes);
      locker.sync();
      var item = new Items.Item(locker.id(), tenant, name, wards.clock().instant(), bytes, "{}");
      items.add(caller, item, undo, Map.of("size_mib", Long.toString(bytes >> 20)));
      return show(item);
    } catch (IOException e) {
      throw Wards.failure("make the volume", e);
    }
  }

  private Volume show(Items.Item item) {
    Map<String, Boolean> writes = claims.on(item.id());
    Map<Boolean, List<String>> users =
        writes.keySet().stream()
            .sorted()
            .collect(Collectors.partitioningBy(sandbox -> writes.getOrDefault(sandbox, false)));
    return new Volume(
        item.id(),
        item.tenant(),
        item.name(),
        item.bytes() >> 20,
        item.createdAt(),
        users.getOrDefault(true, List.of()).stream().findFirst().orElse(null),
        users.getOrDefault(false, List.of()));
  }

  public Volume get(Caller caller, Named named) {
    return show(items.get(items.tenantFor(caller, Scope.READ, named.tenant()), named.name()));
  }

  public VolumeList list(Caller caller, @Nullable String tenant) {
    return new VolumeList(
        items.of(items.tenantFor(caller, Scope.READ, tenant)).stream().map(this::show).toList());
  }

  public Volume delete(Caller caller, Named named) {
    Items.Item item = items.get(items.tenantFor(caller, Scope.RUN, named.tenant()), named.name());
    claims.delete(caller, item);
    return show(item);
  }

  void forget(String tenant) {
    items.of(tenant).forEach(item -> items.delete(Caller.ADMIN, item));
  }

  List<Blueprint.Mount> resolve(String tenant, List<SandboxRequest.VolumeMount> asked) {
    long readers = asked.stream().filter(mount -> Fields.isTrue(mount.readOnly())).count();
    if (readers > Drives.READERS || asked.size() - readers > Drives.WRITERS) {
      throw Refusal.invalid(
          "volumes",
          "may have %d to write and %d to read".formatted(Drives.WRITERS, Drives.READERS));
    }
    List<Blueprint.Mount> mounts = new ArrayList<>();
    for (SandboxRequest.VolumeMount mount : asked) {
      String field = "volumes[" + mounts.size() + "]";
      Items.Item item = items.get(tenant, Refusal.required(field + ".name", mount.name()));
      String path = mountPoint(field + ".path", Refusal.required(field + ".path", mount.path()));
      if (mounts.stream()
          .anyMatch(
              other ->
                  other.volumeId().equals(item.id())
                      || (path + "/").startsWith(other.path() + "/")
                      || other.path().startsWith(path + "/"))) {
        throw Refusal.invalid(field, "repeats a volume, or lies in or around another");
      }
      mounts.add(
          new Blueprint.Mount(
              item.id(), item.name(), path, !Fields.isTrue(mount.readOnly()), item.bytes()));
    }
    return mounts;
  }

  private static String mountPoint(String field, String asked) {
    String path =
        asked.matches("(?s)/.*[^/].*")
            ? "/" + RelativePaths.check(field, asked.replaceFirst("^/+", ""))
            : "/";
    if (THE_GUESTS_OWN.matcher(path).matches()) {
      throw Refusal.invalid(
          field,
          "must be absolute, like /data, and outside /dev, /etc, /proc, /run, /sys and /usr");
    }
    return path;
  }

  Claims claims() {
    return claims;
  }
}

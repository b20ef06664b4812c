package dev.portfire.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.gate.Named;
import dev.portfire.model.Refusal;
import dev.portfire.model.Timing;
import dev.portfire.model.Undo;
import dev.portfire.storage.Locker;
import dev.portfire.store.StoredJson;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Tenants' saved sandboxes, which others can be made from or reset to. */
public final class Snapshots {
  static final String KIND = "snapshot";

  /** A sandbox as it once was. */
  @Schema
  public record SandboxSnapshot(
      String id,
      String tenant,
      String name,
      String sandboxId,
      String template,
      @Schema(description = "Whether it has processes as well as files.") boolean memory,
      long storedBytes,
      Instant createdAt) {}

  /** A snapshot to take. */
  @Schema(additionalProperties = Schema.False.class)
  public record SnapshotRequest(
      @Nullable String id,
      @Schema(description = "The snapshot's own id by default.") @Nullable String name,
      @Schema(description = "False keeps only files, as is done for a sandbox with volumes.")
          @Nullable Boolean memory) {}

  /** Snapshots, by name. */
  @Schema
  public record SnapshotList(List<SandboxSnapshot> snapshots) {}

  private record Content(String sandboxId, Saved.Origin origin) {}

  private final Wards wards;
  private final Items items;
  private final Lives lives;
  private final Transitions transitions;

  Snapshots(Wards wards, Lives lives, Transitions transitions) {
    this.wards = wards;
    this.lives = lives;
    this.transitions = transitions;
    items = new Items(KIND, wards);
  }

  public SandboxSnapshot take(Caller caller, SnapshotRequest request) {
    Life life = lives.find(caller, Scope.RUN, request.id());
    try (var undo = new Undo()) {
      String tenant = life.row().tenant();
      String name = request.name() == null ? null : items.requireFree(tenant, request.name());
      wards.registry().requireDisk(tenant, 1);
      var timing = new Timing();
      Saved.Origin origin;
      try (var _ = transitions.turn(life)) {
        boolean hasVolumes = !life.row().blueprint().mounts().isEmpty();
        if (hasVolumes && Fields.isTrue(request.memory())) {
          throw Refusal.invalid(
              "memory",
              "cannot be kept for a sandbox with volumes, which will have changed under it");
        }
        life.running();
        wards.custody().prepareToSave(life.row());
        origin =
            transitions.copy(life, requireNonNullElse(request.memory(), !hasVolumes), undo, timing);
      }
      Locker locker = wards.lockers().open(origin.saved().locker());
      Wards.putVariables(locker, wards.variablesIn(life.row().envLocker()));
      var item =
          new Items.Item(
              locker.id(),
              tenant,
              requireNonNullElse(name, locker.id()),
              wards.clock().instant(),
              locker.sync(),
              StoredJson.write(new Content(life.id(), origin)));
      items.add(caller, item, undo, timing.detail());
      return show(item);
    } catch (IOException e) {
      throw Wards.failure("store the snapshot", e);
    }
  }

  private static Content contentOf(Items.Item item) {
    return StoredJson.read(item.content(), Content.class);
  }

  static Saved.Origin originOf(Items.Item item) {
    return contentOf(item).origin();
  }

  Saved.Origin origin(String tenant, String nameOrId) {
    return originOf(items.get(tenant, nameOrId));
  }

  private static SandboxSnapshot show(Items.Item item) {
    Content content = contentOf(item);
    return new SandboxSnapshot(
        item.id(),
        item.tenant(),
        item.name(),
        content.sandboxId(),
        content.origin().blueprint().template(),
        content.origin().saved().withMemory(),
        item.bytes(),
        item.createdAt());
  }

  public SandboxSnapshot get(Caller caller, Named named) {
    return show(items.get(items.tenantFor(caller, Scope.READ, named.tenant()), named.name()));
  }

  public SnapshotList list(Caller caller, @Nullable String tenant) {
    return new SnapshotList(
        items.of(items.tenantFor(caller, Scope.READ, tenant)).stream()
            .map(Snapshots::show)
            .toList());
  }

  /** Sandboxes that were made from it go on. */
  public SandboxSnapshot delete(Caller caller, Named named) {
    Items.Item item = items.get(items.tenantFor(caller, Scope.RUN, named.tenant()), named.name());
    items.delete(caller, item);
    return show(item);
  }

  void forget(String tenant) {
    items.of(tenant).forEach(item -> items.delete(Caller.ADMIN, item));
  }
}

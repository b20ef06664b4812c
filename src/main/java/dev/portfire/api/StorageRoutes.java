package dev.portfire.api;

import dev.portfire.gate.Named;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.Snapshots;
import dev.portfire.sandbox.Volumes;
import java.util.List;

/** The operations on snapshots and volumes. */
final class StorageRoutes {
  static final List<Route<?, ?>> ALL =
      List.of(
          new Route<>(
              "CreateSnapshot",
              "POST",
              "/v1/sandboxes/{id}/snapshots",
              "Saves a sandbox, which goes on running.",
              Snapshots.SnapshotRequest.class,
              Snapshots.SandboxSnapshot.class,
              (call, request) -> call.sandboxes().snapshots().take(call.caller(), request)),
          new Route<>(
              "ListSnapshots",
              "GET",
              "/v1/snapshots",
              "Lists a tenant's snapshots.",
              Routes.OfTenant.class,
              Snapshots.SnapshotList.class,
              (call, request) ->
                  call.sandboxes().snapshots().list(call.caller(), request.tenant())),
          new Route<>(
              "GetSnapshot",
              "GET",
              "/v1/snapshots/{name}",
              "A snapshot.",
              Named.class,
              Snapshots.SandboxSnapshot.class,
              (call, request) -> call.sandboxes().snapshots().get(call.caller(), request)),
          new Route<>(
              "DeleteSnapshot",
              "DELETE",
              "/v1/snapshots/{name}",
              "Destroys a snapshot and its key.",
              Named.class,
              Snapshots.SandboxSnapshot.class,
              (call, request) -> call.sandboxes().snapshots().delete(call.caller(), request)),
          new Route<>(
              "CreateVolume",
              "POST",
              "/v1/volumes",
              "Makes an empty volume.",
              Volumes.VolumeRequest.class,
              Volumes.Volume.class,
              (call, request) -> call.sandboxes().volumes().create(call.caller(), request)),
          new Route<>(
              "ListVolumes",
              "GET",
              "/v1/volumes",
              "Lists a tenant's volumes.",
              Routes.OfTenant.class,
              Volumes.VolumeList.class,
              (call, request) -> call.sandboxes().volumes().list(call.caller(), request.tenant())),
          new Route<>(
              "GetVolume",
              "GET",
              "/v1/volumes/{name}",
              "A volume, and who has it.",
              Named.class,
              Volumes.Volume.class,
              (call, request) -> call.sandboxes().volumes().get(call.caller(), request)),
          new Route<>(
              "DeleteVolume",
              "DELETE",
              "/v1/volumes/{name}",
              "Destroys a volume and its key, unless a sandbox has it.",
              Named.class,
              Volumes.Volume.class,
              (call, request) -> call.sandboxes().volumes().delete(call.caller(), request)),
          new Route<>(
              "RotateStorageKey",
              "POST",
              "/v1/storage/rotate",
              "Replaces the key that guards volumes, snapshots and paused sandboxes.",
              Routes.Nothing.class,
              SandboxInfo.StorageKeyRotation.class,
              (call, _) -> call.sandboxes().rotateKey(call.caller())));

  private StorageRoutes() {}
}

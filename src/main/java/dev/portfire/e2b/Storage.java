package dev.portfire.e2b;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.gate.Named;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.sandbox.Snapshots;
import dev.portfire.sandbox.Volumes;
import dev.portfire.store.Rows;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Snapshots, which E2B names as it does templates, and volumes. */
record Storage(Sandboxes sandboxes, Passes passes, Porters porters) {
  List<Endpoint> endpoints() {
    return List.of(
        Endpoint.control("CreateSnapshot", "POST /sandboxes/*/snapshots", this::takeSnapshot),
        Endpoint.control("ListSnapshots", "GET /snapshots", this::listSnapshots),
        Endpoint.control("CreateVolume", "POST /volumes", this::createVolume),
        Endpoint.control(
            "ListVolumes",
            "GET /volumes",
            call ->
                call.send(
                    200,
                    sandboxes.volumes().list(call.caller(), null).volumes().stream()
                        .map(Storage::viewOf)
                        .toList())),
        Endpoint.control(
            "GetVolume",
            "GET /volumes/*",
            call ->
                call.send(
                    200,
                    withToken(
                        call, sandboxes.volumes().get(call.caller(), new Named(null, call.id()))))),
        Endpoint.control("DeleteVolume", "DELETE /volumes/*", this::deleteVolume));
  }

  /** For looking up what the caller has named, and may use. Nothing that it finds is shown. */
  static Caller reader(Caller caller) {
    return new Caller(caller.tenant(), caller.keyId(), Set.of(Scope.READ), caller.expiresAt());
  }

  static Optional<String> snapshotNamed(Sandboxes sandboxes, Caller caller, String name) {
    try {
      return Optional.of(sandboxes.snapshots().get(reader(caller), new Named(null, name)).name());
    } catch (Refusal refusal) {
      if (refusal.code().isRetryable()) {
        throw refusal;
      }
      return Optional.empty();
    }
  }

  private static ObjectNode viewOf(Snapshots.SandboxSnapshot snapshot) {
    return Call.object()
        .put("snapshotID", snapshot.name())
        .set(
            "names",
            Call.tree(
                snapshot.name().equals(snapshot.id()) ? List.of() : List.of(snapshot.name())));
  }

  private void takeSnapshot(Call call) throws IOException {
    Asked asked = call.body();
    String name = asked.text("name");
    var request =
        new Snapshots.SnapshotRequest(
            call.id(), name == null ? null : TemplateCalls.ours(name), asked.flag("memory"));
    asked.done();
    call.send(201, viewOf(sandboxes.snapshots().take(call.caller(), request)));
  }

  private void listSnapshots(Call call) throws IOException {
    Asked query = call.query();
    String sandbox = query.text("sandboxID");
    String name = query.text("name");
    long most = query.number("limit", 100, 1, 100);
    String token = query.text("nextToken");
    query.done();
    Function<Snapshots.SandboxSnapshot, String> cursor =
        each -> Rows.cursor(each.createdAt(), each.id());
    List<Snapshots.SandboxSnapshot> rest =
        sandboxes.snapshots().list(call.caller(), null).snapshots().stream()
            .filter(each -> sandbox == null || sandbox.equals(each.sandboxId()))
            .filter(each -> name == null || TemplateCalls.ours(name).equalsIgnoreCase(each.name()))
            .filter(each -> token == null || cursor.apply(each).compareTo(token) < 0)
            .sorted(Comparator.comparing(cursor).reversed())
            .toList();
    if (rest.size() > most) {
      call.parley().setHeader("X-Next-Token", cursor.apply(rest.get((int) most - 1)));
    }
    call.send(200, rest.stream().limit(most).map(Storage::viewOf).toList());
  }

  private static ObjectNode viewOf(Volumes.Volume volume) {
    return Call.object().put("volumeID", volume.id()).put("name", volume.name());
  }

  private ObjectNode withToken(Call call, Volumes.Volume volume) {
    return viewOf(volume).put("token", passes.forVolume(call, volume.id()));
  }

  private void createVolume(Call call) throws IOException {
    Asked asked = call.body();
    var request = new Volumes.VolumeRequest(null, asked.required("name"), null);
    asked.done();
    call.send(201, withToken(call, sandboxes.volumes().create(call.caller(), request)));
  }

  private void deleteVolume(Call call) throws IOException {
    porters.dismiss(call.caller(), call.id());
    sandboxes.volumes().delete(call.caller(), new Named(null, call.id()));
    call.done();
  }
}

package dev.portfire.e2b;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.gate.Gate;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.SandboxRequest;
import dev.portfire.sandbox.Sandboxes;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** A sandbox's life after its birth. */
record Control(Sandboxes sandboxes, Gate gate, Views views) {
  List<Endpoint> endpoints() {
    return List.of(
        Endpoint.control(
            "GetSandbox",
            "GET /sandboxes/*",
            call -> call.send(200, Views.info(living(sandboxes.get(call.caller(), call.id()))))),
        Endpoint.control("KillSandbox", "DELETE /sandboxes/*", this::kill),
        Endpoint.control("ConnectSandbox", "POST (?:/v2)?/sandboxes/*/connect", this::connect),
        Endpoint.control("SetTimeout", "POST /sandboxes/*/timeout", this::setTimeout),
        Endpoint.control("PauseSandbox", "POST /sandboxes/*/pause", this::pause),
        Endpoint.control("SetRetention", "PUT /sandboxes/*/paused-retention", this::setRetention),
        Endpoint.control("SetNetwork", "PUT /sandboxes/*/network", this::setNetwork),
        Endpoint.control("ForkSandbox", "POST /sandboxes/*/fork", this::fork),
        Endpoint.of("Health", Door.GUEST, "GET /health", this::health));
  }

  static SandboxInfo living(SandboxInfo sandbox) {
    if (sandbox.state() == SandboxInfo.SandboxState.DEAD) {
      throw Refusal.notFound("sandbox", sandbox.id());
    }
    return sandbox;
  }

  private SandboxInfo find(Call call) {
    return living(sandboxes.standing(call.caller(), call.id()));
  }

  private void health(Call call) throws IOException {
    if (call.sandbox().state() == SandboxInfo.SandboxState.PAUSED) {
      sandboxes.resume(call.caller(), new SandboxRequest.ResumeRequest(call.id(), null, null));
    }
    call.done();
  }

  private void kill(Call call) throws IOException {
    sandboxes.kill(call.caller(), find(call).id());
    call.done();
  }

  private void connect(Call call) throws IOException {
    SandboxInfo before = find(call);
    Asked asked = call.body();
    var request =
        new SandboxRequest.ResumeRequest(before.id(), Creating.ttlMs(asked), asked.flag("memory"));
    Map.of("cpuCount", Views.coresOf(before), "memoryMB", before.limits().memoryMib())
        .forEach(
            (field, own) -> {
              if (!own.equals(requireNonNullElse(asked.number(field), own))) {
                throw Asked.unsupported(field, "a sandbox keeps its size in Portfire");
              }
            });
    asked.done();
    call.send(
        before.state() == SandboxInfo.SandboxState.PAUSED ? 201 : 200,
        views.access(call, sandboxes.resume(call.caller(), request)));
  }

  private void update(Call call, Asked asked, SandboxRequest.SandboxUpdate change)
      throws IOException {
    asked.done();
    sandboxes.update(call.caller(), change);
    call.done();
  }

  private void setTimeout(Call call) throws IOException {
    if (find(call).state() != SandboxInfo.SandboxState.RUNNING) {
      throw Refusal.notFound("running sandbox", call.id());
    }
    Asked asked = call.body();
    update(call, asked, SandboxRequest.SandboxUpdate.ofTtl(call.id(), Creating.ttlMs(asked)));
  }

  /** With none, it is kept for as long as the operator allows. */
  private void setRetention(Call call) throws IOException {
    SandboxInfo sandbox = find(call);
    Asked asked = call.body();
    Long seconds = asked.number("pausedRetentionSeconds");
    Notes old = Notes.of(sandbox);
    update(
        call,
        asked,
        new SandboxRequest.SandboxUpdate(
            call.id(),
            null,
            null,
            null,
            null,
            seconds == null ? sandboxes.options().keepPaused().toMillis() : 1000 * seconds,
            new Notes(old.egress(), seconds, old.snapshot()).addTo(sandbox.metadata()),
            null));
  }

  private void setNetwork(Call call) throws IOException {
    SandboxInfo sandbox = find(call);
    Asked asked = call.body();
    Egress egress = Egress.of(asked, asked.flag("allow_internet_access"));
    Notes old = Notes.of(sandbox);
    update(
        call,
        asked,
        new SandboxRequest.SandboxUpdate(
            call.id(),
            null,
            null,
            null,
            null,
            null,
            new Notes(egress, old.retentionSeconds(), old.snapshot()).addTo(sandbox.metadata()),
            Egress.within(gate.allGranted(sandbox.tenant()), egress)));
  }

  private void pause(Call call) throws IOException {
    Asked asked = call.body();
    var request = new SandboxRequest.PauseRequest(call.id(), asked.flag("memory"));
    asked.only("requireHealthyGuest", true, "a guest that does not answer cannot be paused");
    asked.done();
    sandboxes.pause(call.caller(), request);
    call.done();
  }

  private void fork(Call call) throws IOException {
    Asked asked = call.body();
    var request =
        new SandboxRequest.ForkRequest(
            call.id(), asked.number("count"), Creating.ttlMs(asked), null);
    asked.done();
    call.send(
        201,
        sandboxes.fork(call.caller(), request).sandboxes().stream()
            .map(copy -> Map.of("sandbox", views.access(call, copy)))
            .toList());
  }
}

package dev.portfire.e2b;

import static java.util.Objects.requireNonNull;

import dev.portfire.build.Templates;
import dev.portfire.gate.Gate;
import dev.portfire.gate.Named;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.SandboxRequest;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.template.Catalogue;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** New sandboxes. Each gets all that its tenant is granted: a network, and sudo. */
record Creating(Sandboxes sandboxes, Templates templates, Gate gate, Views views, Porters porters) {
  List<Endpoint> endpoints() {
    return List.of(Endpoint.control("CreateSandbox", "POST (?:/v2)?/sandboxes", this::create));
  }

  /** The core's own shortest is a second. */
  static long ttlMs(Asked asked) {
    return 1000 * Math.max(1, asked.number("timeout", 300, 0, Integer.MAX_VALUE));
  }

  static @Nullable Long times(long factor, @Nullable Long number) {
    return number == null ? null : factor * number;
  }

  private void create(Call call) throws IOException {
    Caller caller = call.caller();
    caller.require(Scope.RUN);
    Asked asked = call.body();
    if (asked.has("mcp")) {
      throw new Refusal(
          ErrorCode.UNKNOWN_FIELD, "Failed to start MCP gateway: mcp is not supported by Portfire");
    }
    if (call.parley().header("Idempotency-Key").isPresent()) {
      throw Asked.unsupported("Idempotency-Key", "is not supported by Portfire for a sandbox");
    }
    String name = TemplateCalls.ours(asked.required("templateID"));
    String snapshot =
        name.equals(Catalogue.BASE)
            ? null
            : Storage.snapshotNamed(sandboxes, caller, name).orElse(null);
    Map<String, String> sizes = snapshot == null ? variablesOf(caller, name) : Map.of();
    Asked network = asked.object("network");
    network.only("allowPublicTraffic", false, "a port always needs the traffic access token");
    network.only("exposeLocalhostPorts", true, "a port on the guest's loopback is always in reach");
    asked.only("autoPauseMemory", true, "a timeout keeps the memory");
    var _ = asked.flag("secure"); // it always is
    var notes =
        new Notes(
            Egress.of(network, asked.flag("allow_internet_access")),
            asked.number("pausedRetentionSeconds"),
            snapshot);
    Map<String, String> metadata = asked.pairs("metadata");
    if (metadata.keySet().stream().anyMatch(key -> key.startsWith(Notes.KEY))) {
      throw Refusal.invalid(
          "metadata", "the keys that begin with " + Notes.KEY + " are Portfire's");
    }
    List<SandboxRequest.VolumeMount> mounts =
        asked.objects("volumeMounts").stream()
            .map(
                mount ->
                    new SandboxRequest.VolumeMount(
                        mount.required("name"), mount.required("path"), null))
            .toList();
    var request =
        new SandboxRequest(
            snapshot == null ? name : null,
            snapshot,
            asked.pairs("envVars"),
            notes.addTo(metadata),
            new SandboxRequest.RequestedSandboxLimits(
                size(asked.number("memoryMB"), sizes.get(Steps.MEMORY)),
                times(100, size(asked.number("cpuCount"), sizes.get(Steps.CORES))),
                null,
                null,
                null,
                null,
                null,
                null),
            null,
            mounts,
            ttlMs(asked),
            null,
            asked.flag("autoPause", false) ? "pause" : "kill",
            asked.object("autoResume").flag("enabled"),
            times(1000, notes.retentionSeconds()),
            null,
            null,
            Egress.within(gate.allGranted(caller.tenant()), notes.egress()),
            null,
            null,
            null,
            null,
            null,
            null,
            null,
            null,
            null,
            null,
            null,
            null,
            snapshot == null ? gate.grants().allowsRoot(caller.tenant()) : null);
    asked.done();
    mounts.forEach(mount -> porters.dismiss(caller, requireNonNull(mount.name())));
    SandboxInfo made = sandboxes.create(caller, request);
    if (call.client().hungUp().isDone()) { // nobody knows its id
      sandboxes.kill(caller, made.id());
    }
    call.send(201, views.access(call, made));
  }

  private static @Nullable Long size(@Nullable Long asked, @Nullable String usual) {
    return asked == null && usual != null && usual.matches("[0-9]{1,9}")
        ? Long.valueOf(usual)
        : asked;
  }

  /** The core says what is wrong with a name, and builds a shipped template. */
  private Map<String, String> variablesOf(Caller caller, String name) {
    try {
      return name.equals(Catalogue.BASE)
          ? Map.of()
          : templates.get(Storage.reader(caller), new Named(null, name)).env();
    } catch (Refusal refusal) {
      if (refusal.code().isRetryable()) {
        throw refusal;
      }
      return Map.of();
    }
  }
}

package dev.portfire.sandbox;

import dev.portfire.audit.Event;
import dev.portfire.gate.Denial;
import dev.portfire.gate.Subject;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Refusal;
import dev.portfire.watch.Watcher;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that is recorded of a sandbox. It is stored as JSON, so fields may be added but not renamed.
 *
 * @param envLocker holds its variables, if it has any
 * @param revision how often it had been saved when this was read
 * @param portSecret is what its ports' tokens are derived from
 */
record SandboxRow(
    String id,
    String tenant,
    String keyId,
    long createdAt,
    Map<String, String> metadata,
    Blueprint blueprint,
    Lifespan lifespan,
    @Nullable String envLocker,
    String portSecret,
    Phase phase,
    long revision) {
  SandboxRow in(Phase next) {
    return with(metadata, blueprint, lifespan, next);
  }

  SandboxRow with(Map<String, String> labels, Blueprint plan, Lifespan times, Phase next) {
    return new SandboxRow(
        id, tenant, keyId, createdAt, labels, plan, times, envLocker, portSecret, next, revision);
  }

  SandboxRow revised() {
    return new SandboxRow(
        id,
        tenant,
        keyId,
        createdAt,
        metadata,
        blueprint,
        lifespan,
        envLocker,
        portSecret,
        phase,
        revision + 1);
  }

  boolean movesByItself() {
    return is(SandboxInfo.SandboxState.PAUSED) && phase.reason() == SandboxInfo.StateReason.DRAINED;
  }

  boolean is(SandboxInfo.SandboxState state) {
    return phase.state() == state;
  }

  List<String> lockers() {
    return Stream.concat(
            Stream.ofNullable(envLocker), Stream.ofNullable(phase.saved()).map(Saved::locker))
        .toList();
  }

  /** What counts against its tenant's quota. */
  long diskBytes() {
    return is(SandboxInfo.SandboxState.RUNNING)
        ? blueprint.limits().diskMib() << 20
        : storedBytes();
  }

  private long storedBytes() {
    return phase.saved() == null ? 0 : phase.saved().bytes();
  }

  Subject subject(String actingKey) {
    return new Subject(tenant, actingKey, id, blueprint.lineage());
  }

  Event event(String actingKey, String action, Map<String, String> detail) {
    return new Event(tenant, actingKey, action, id, "ok", detail);
  }

  /** For a call that needs it in another state. */
  Refusal refusal() {
    String why =
        phase.reason() == null
            ? ""
            : " ("
                + phase.reason().word()
                + (phase.notice() == null ? "" : ": " + phase.notice())
                + ")";
    return new Refusal(
        is(SandboxInfo.SandboxState.PAUSED) ? ErrorCode.SANDBOX_PAUSED : ErrorCode.SANDBOX_DEAD,
        "the sandbox " + id + " is " + phase.state().word() + why);
  }

  SandboxInfo info(Isolation isolation, List<Denial> denied) {
    return info(isolation, denied, Watcher.Findings.NONE);
  }

  SandboxInfo info(Isolation isolation, List<Denial> denied, Watcher.Findings findings) {
    return new SandboxInfo(
        id,
        tenant,
        keyId,
        phase.state(),
        phase.reason(),
        phase.notice(),
        blueprint.template(),
        blueprint.digest(),
        isolation,
        phase.start(),
        blueprint.limits(),
        blueprint.root(),
        blueprint.mounts().stream()
            .map(
                mount ->
                    new SandboxRequest.VolumeMount(mount.name(), mount.path(), !mount.writable()))
            .toList(),
        metadata,
        Instant.ofEpochMilli(createdAt),
        Instant.ofEpochMilli(phase.since()),
        is(SandboxInfo.SandboxState.DEAD) ? null : Instant.ofEpochMilli(phase.dueAt()),
        lifespan.ttlMs(),
        lifespan.idleMs(),
        lifespan.onTimeout(),
        lifespan.autoResume(),
        lifespan.keepPausedMs(),
        storedBytes(),
        blueprint.wishes().policy(),
        blueprint.wishes().network(),
        denied,
        findings.trace(),
        findings.anomaly(),
        blueprint.sudo());
  }
}

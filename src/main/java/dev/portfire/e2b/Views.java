package dev.portfire.e2b;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.Sandboxes;
import java.util.Optional;

/** Sandboxes, as E2B's control API shows them. */
record Views(Sandboxes sandboxes, Passes passes) {
  /** The SDKs decide by it which of their features to offer. */
  static final String ENVD_VERSION = "0.6.4";

  static long coresOf(SandboxInfo sandbox) {
    return Math.ceilDiv(sandbox.limits().cpuPercent(), 100);
  }

  static String templateOf(SandboxInfo sandbox) {
    return requireNonNullElse(Notes.of(sandbox).snapshot(), sandbox.template());
  }

  private static ObjectNode brief(SandboxInfo sandbox) {
    return Call.object()
        .put("sandboxID", sandbox.id())
        .put("templateID", templateOf(sandbox))
        .put("alias", templateOf(sandbox))
        .put("clientID", "portfire")
        .put("envdVersion", ENVD_VERSION)
        .put("cpuCount", coresOf(sandbox))
        .put("memoryMB", sandbox.limits().memoryMib());
  }

  /** With the tokens that let the caller in. */
  ObjectNode access(Call call, SandboxInfo sandbox) {
    return brief(sandbox)
        .put("envdAccessToken", passes.forSandbox(call, sandbox))
        .put("trafficAccessToken", passes.forTraffic(call, sandbox.id()))
        .put("domain", sandboxes.ports().domain().orElse("localhost"));
  }

  static ObjectNode info(SandboxInfo sandbox) {
    boolean runs = sandbox.state() == SandboxInfo.SandboxState.RUNNING;
    String expiry = String.valueOf(sandbox.expiresAt());
    Notes notes = Notes.of(sandbox);
    ObjectNode info =
        brief(sandbox)
            .put("startedAt", sandbox.createdAt().toString())
            .put("endAt", runs ? expiry : sandbox.changedAt().toString())
            .put("diskSizeMB", sandbox.limits().diskMib())
            .put("state", sandbox.state().word())
            .put("pausedRetentionSeconds", notes.retentionSeconds())
            .put("expiresAt", runs ? null : expiry);
    info.<ObjectNode>set("metadata", Call.tree(sandbox.metadata()))
        .withObjectProperty("metadata")
        .remove(Notes.KEY);
    info.putObject("lifecycle")
        .put("onTimeout", sandbox.onTimeout().word())
        .put("autoResume", sandbox.autoResume());
    ArrayNode mounts = info.putArray("volumeMounts");
    sandbox
        .volumes()
        .forEach(mount -> mounts.addObject().put("name", mount.name()).put("path", mount.path()));
    ObjectNode network = info.putObject("network").put("allowPublicTraffic", false);
    Optional<Egress> egress = Optional.ofNullable(notes.egress());
    egress.map(Egress::allowOut).ifPresent(rules -> network.set("allowOut", Call.tree(rules)));
    egress.map(Egress::denyOut).ifPresent(rules -> network.set("denyOut", Call.tree(rules)));
    egress.map(Egress::internet).ifPresent(allowed -> info.put("allowInternetAccess", allowed));
    return info;
  }
}

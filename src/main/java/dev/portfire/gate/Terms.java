package dev.portfire.gate;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Capability;
import dev.portfire.model.Level;
import dev.portfire.watch.Measures;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A permit with its contents.
 *
 * @param toApprove the run's request, if it needs an approval
 */
record Terms(
    Services gate,
    Reach reach,
    Egress egress,
    List<Secret> secrets,
    List<Tool> tools,
    @Nullable JsonNode toApprove,
    Duration mostWaiting,
    Measures measures,
    Terms.Origins sources)
    implements Permit {
  /** What they were drawn from, for a receipt. */
  record Origins(Grant grant, @Nullable Policy policy, Gate.Wishes request) {}

  private static final long TRACE_MIB = 8;
  private static final long CHECKS_MIB = 32;
  private static final long MASKS_MIB = 16;
  private static final long TOOLS_MIB = 64;

  @Override
  public Passage open(Subject run) {
    return new Crossing(this, run);
  }

  @Override
  public void requireOf(Level level) {
    measures.requireOf(level);
    level.requireIf(
        !level.has(Capability.ANY_PORT) && egress.hasManyPorts(),
        Capability.ANY_PORT,
        "network.allow");
  }

  @Override
  public boolean needsApproval() {
    return toApprove != null;
  }

  /** The grant is shared, and the request to approve is counted as a request. */
  @Override
  public long weight() {
    return measures.weight()
        + egress.layers().stream().skip(1).mapToLong(Layer::weight).sum()
        + Stream.concat(secrets.stream(), tools.stream())
            .mapToLong(object -> Shelf.HEAP_PER_BYTE * GateJson.size(object))
            .sum();
  }

  @Override
  public long heapMib() {
    return (weight() >> 20)
        + (egress.isOpen() ? egress.limit(Bound.CONNECTIONS) / 2 : 0)
        + (egress.isOpen() && egress.mayEndTls() ? CHECKS_MIB : 0)
        + (measures.trace() ? TRACE_MIB : 0)
        + (secrets.isEmpty() ? 0 : MASKS_MIB)
        + (tools.isEmpty() ? 0 : TOOLS_MIB);
  }

  GuestTrust trust() throws IOException {
    List<X509Certificate> authorities = new ArrayList<>();
    if (egress.isOpen()) {
      authorities.addAll(reach.authorities());
      if (egress.mayEndTls() || secrets.stream().anyMatch(secret -> !secret.inTheClear())) {
        authorities.add(gate.authority().certificate());
      }
    }
    return new GuestTrust(authorities);
  }
}

package dev.portfire.gate;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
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
    Duration mostWaiting)
    implements Permit {
  private static final long TOOLS_MIB = 48;

  @Override
  public Passage open(Subject run) {
    return new Crossing(this, run);
  }

  @Override
  public boolean needsApproval() {
    return toApprove != null;
  }

  @Override
  public long heapMib() {
    return (egress.isOpen() ? egress.limit(Bound.CONNECTIONS) / 2 : 0)
        + (egress.isOpen() && egress.mayEndTls() ? 3L * (Meter.HELD_BYTES >> 20) : 0)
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

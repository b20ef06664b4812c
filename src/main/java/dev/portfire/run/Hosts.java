package dev.portfire.run;

import dev.portfire.audit.Audit;
import dev.portfire.fleet.Fleet;
import dev.portfire.fleet.HostInfo;
import dev.portfire.fleet.Leases;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The core's door for the hosts of a fleet. */
public record Hosts(@Nullable Fleet fleet, Audit audit) {
  public HostInfo.HostList list(Caller caller) {
    caller.require(Scope.ADMIN);
    return new HostInfo.HostList(fleet == null ? List.of() : fleet.leases().list());
  }

  /** It returns at once. The host's state tells when it is done. */
  public HostInfo drain(Caller caller, HostInfo.DrainRequest request) {
    caller.require(Scope.ADMIN);
    String name = Refusal.required("name", request.name()).toLowerCase(Locale.ROOT);
    boolean undo = Objects.equals(request.undo(), true);
    if (fleet == null) {
      throw new Refusal(
          ErrorCode.NOT_FOUND,
          "this daemon is of no fleet. Stopping it lets its runs finish, and keeps its sandboxes");
    }
    fleet
        .store()
        .write(
            transaction -> {
              if (!Leases.drain(transaction, name, !undo)) {
                throw Refusal.notFound("host", name);
              }
              audit.append(
                  transaction,
                  caller.did(undo ? "host.resumed" : "host.drained", "", name, Map.of()));
              fleet.store().news().post(transaction, "host", name);
            });
    fleet.store().news().spread();
    return fleet.leases().list().stream()
        .filter(host -> host.name().equals(name))
        .findFirst()
        .orElseThrow(() -> Refusal.notFound("host", name));
  }
}

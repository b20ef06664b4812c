package dev.portfire.gate;

import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What the operator has granted each tenant. Every run asks, so they are kept in memory. */
public final class Grants {
  static final String KIND = "grant";

  private final Shelf shelf;
  private final GateOptions options;
  private final Map<String, Reach> known = new ConcurrentHashMap<>();
  private final Set<Integer> ownPorts = ConcurrentHashMap.newKeySet();

  Grants(Shelf shelf, GateOptions options) {
    this.shelf = shelf;
    this.options = options;
    shelf.store().news().on(KIND, this::forget);
  }

  public void listeningOn(int port) {
    ownPorts.add(port);
  }

  public boolean allowsRoot(String tenant) {
    return Objects.equals(of(tenant).grant().root(), true);
  }

  Reach of(String tenant) {
    Reach reach = known.get(tenant);
    return reach != null ? reach : load(tenant);
  }

  private Reach load(String tenant) {
    return known.computeIfAbsent(
        tenant,
        _ -> reachOf(shelf.find(tenant, KIND, tenant, Grant.class).orElse(Grant.initial(tenant))));
  }

  private Reach reachOf(Grant grant) {
    return Reach.of(grant, options, ownPorts::contains);
  }

  void forget(String tenant) {
    known.remove(tenant);
  }

  /** It holds for runs that are accepted from now on. */
  public Grant put(Caller caller, Grant request) {
    String tenant = shelf.tenantFor(caller, Scope.ADMIN, request.tenant());
    var grant =
        new Grant(
            tenant,
            request.network(),
            request.allowPrivate(),
            request.upstreamCas(),
            request.directories(),
            request.approval(),
            request.root(),
            request.watch());
    Reach reach = reachOf(grant);
    try {
      shelf.put(caller, tenant, KIND, tenant, grant, Map.of());
    } finally {
      known.remove(tenant);
    }
    shelf.store().news().spread();
    return reach.grant();
  }

  public Grant get(Caller caller, @Nullable String tenant) {
    return of(shelf.tenantFor(caller, Scope.READ, tenant)).grant();
  }
}

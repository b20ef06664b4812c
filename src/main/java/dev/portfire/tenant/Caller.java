package dev.portfire.tenant;

import dev.portfire.audit.Event;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.time.Instant;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Who a call is made for. Only {@link Keys}, or owning the home, yields one.
 *
 * @param expiresAt when its key does
 */
public record Caller(String tenant, String keyId, Set<Scope> scopes, @Nullable Instant expiresAt) {
  public static final Caller ADMIN =
      new Caller(Tenants.DEFAULT, "admin", Set.of(Scope.ADMIN), null);

  public boolean isAdmin() {
    return scopes.contains(Scope.ADMIN);
  }

  public boolean has(Scope scope) {
    return isAdmin() || scopes.contains(scope);
  }

  public void require(Scope scope) {
    if (!has(scope)) {
      throw new Refusal(ErrorCode.FORBIDDEN, "this needs a key with the scope " + scope.word());
    }
  }

  /** Whether what belongs to that tenant exists, as far as this caller may know. */
  public boolean sees(String owner) {
    return isAdmin() || tenant.equals(owner);
  }

  /** Something that this caller did to a tenant's object. */
  public Event did(String action, String owner, String subject, Map<String, String> detail) {
    return new Event(owner, keyId, action, subject, "ok", detail);
  }
}

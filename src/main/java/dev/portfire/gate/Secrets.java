package dev.portfire.gate;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.template.Template;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tenants' secrets. No call gives a value back. */
public final class Secrets {
  private static final String KIND = "secret";
  private static final Set<String> STEERING =
      Set.of(
          "host",
          "connection",
          "content-length",
          "transfer-encoding",
          "upgrade",
          "expect",
          "accept-encoding");

  private final Shelf shelf;
  private final Sources sources;

  Secrets(Shelf shelf, Sources sources) {
    this.shelf = shelf;
    this.sources = sources;
  }

  public Secret put(Caller caller, Secret request) {
    String tenant = shelf.tenantFor(caller, Scope.GATE, request.tenant());
    String name = Refusal.required("name", request.name());
    if (!name.matches("[A-Za-z_]\\w{0,63}")) {
      throw Refusal.invalid(
          "name",
          "must be a variable's name: 1 to 64 letters, digits and underscores, and no digit first");
    }
    if (Template.environment(Map.of()).containsKey(name)) {
      throw Refusal.invalid("name", name + " is a variable that every program needs");
    }
    var secret =
        new Secret(
            tenant,
            name,
            request.value(),
            request.vault(),
            request.file(),
            request.credential(),
            request.hosts(),
            request.header(),
            request.plain(),
            request.aws());
    if (Stream.of(secret.value(), secret.vault(), secret.file(), secret.credential(), secret.aws())
            .filter(Objects::nonNull)
            .count()
        != 1) {
      throw Refusal.invalid("value", "give exactly one of value, vault, file, credential and aws");
    }
    if (secret.value() == null && !caller.isAdmin()) {
      throw new Refusal(
          ErrorCode.FORBIDDEN,
          "Vault, AWS, files and credentials are the operator's, so this needs a key with the scope"
              + " admin");
    }
    checkBinding(secret);
    shelf.put(
        caller,
        tenant,
        KIND,
        name,
        sources.forStoring(secret),
        Map.of(
            "hosts",
            Text.printable(String.join(" ", requireNonNullElse(secret.hosts(), List.of())), 300),
            "plain",
            Boolean.toString(secret.inTheClear())));
    return secret.with(null);
  }

  private static void checkBinding(Secret secret) {
    if (secret.inTheClear() && (!secret.targets().isEmpty() || secret.header() != null)) {
      throw Refusal.invalid(
          "plain", "the program would have the value, so hosts and header could not bind it");
    }
    if (!secret.inTheClear() && secret.targets().isEmpty()) {
      throw Refusal.invalid("hosts", "is required, unless the secret is plain");
    }
    String header = secret.headerName();
    if (header.length() > 100
        || !HttpHead.TOKEN.matcher(header).matches()
        || STEERING.contains(header.toLowerCase(Locale.ROOT))) {
      throw Refusal.invalid(
          "header", Text.quote(header) + " is not the name of a header that can carry a secret");
    }
  }

  /** As it is stored. */
  Optional<Secret> find(String tenant, String name) {
    return shelf.find(tenant, KIND, name, Secret.class);
  }

  public Secret get(Caller caller, Named named) {
    return shelf
        .get(shelf.tenantFor(caller, Scope.READ, named.tenant()), KIND, named.name(), Secret.class)
        .with(null);
  }

  public Secret.SecretList list(Caller caller, @Nullable String tenant, ByteBudget.Share memory) {
    return new Secret.SecretList(
        shelf.list(shelf.tenantFor(caller, Scope.READ, tenant), KIND, Secret.class, memory).stream()
            .map(secret -> secret.with(null))
            .toList());
  }

  public Secret delete(Caller caller, Named named) {
    String tenant = shelf.tenantFor(caller, Scope.GATE, named.tenant());
    Secret secret = get(caller, named);
    shelf.delete(caller, tenant, KIND, requireNonNull(secret.name()));
    return secret;
  }
}

package dev.portfire.gate;

import dev.portfire.tenant.Tenants;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** The most that the operator lets a tenant's runs, tools and webhook reach. */
@Schema(additionalProperties = Schema.False.class)
public record Grant(
    @Nullable String tenant,
    @Nullable Network network,
    @Schema(description = "Ranges that are not public, with or without ports.")
        @Nullable List<String> allowPrivate,
    @Schema(description = "More authorities for servers' certificates, in PEM.")
        @Nullable List<String> upstreamCas,
    @Schema(description = "The host's directories that the tool read_file may read.")
        @Nullable List<String> directories,
    @Schema(description = "Whether each run needs an approval before it starts.")
        @Nullable Boolean approval) {

  /**
   * Until the operator says otherwise, its own tenant may ask for any public host, and the others
   * for none.
   */
  static Grant initial(String tenant) {
    return new Grant(
        tenant,
        new Network(tenant.equals(Tenants.DEFAULT) ? List.of("*:*") : List.of(), null, null, null),
        null,
        null,
        null,
        null);
  }
}

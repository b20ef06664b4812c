package dev.portfire.gate;

import dev.portfire.tenant.Tenants;
import dev.portfire.watch.Watch;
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
        @Nullable Boolean approval,
    @Schema(description = "Whether its sandboxes, templates and builds may have root.")
        @Nullable Boolean root,
    @Schema(description = "What all of its runs and sandboxes must have.") @Nullable Watch watch) {
  /** Without root, or a watch. */
  public Grant(
      @Nullable String tenant,
      @Nullable Network network,
      @Nullable List<String> allowPrivate,
      @Nullable List<String> upstreamCas,
      @Nullable List<String> directories,
      @Nullable Boolean approval) {
    this(tenant, network, allowPrivate, upstreamCas, directories, approval, null, null);
  }

  /**
   * Until the operator says otherwise, its own tenant may ask for any public host and for root, and
   * the others for neither.
   */
  static Grant initial(String tenant) {
    return new Grant(
        tenant,
        new Network(tenant.equals(Tenants.DEFAULT) ? List.of("*:*") : List.of(), null, null, null),
        null,
        null,
        null,
        null,
        tenant.equals(Tenants.DEFAULT) ? true : null,
        null);
  }
}

package dev.portfire.build;

import dev.portfire.gate.Network;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A request for a new version of a template. */
@Schema(
    additionalProperties = Schema.False.class,
    description = "Give one of from, archive and dockerfile, or none for a shipped recipe.")
public record BuildRequest(
    @Schema(description = "NAME, or NAME:TAG. The tag is latest by default.") @Nullable String name,
    @Schema(description = "The caller's own by default.") @Nullable String tenant,
    @Schema(description = "Whether it is for all tenants. Only the operator may.")
        @Nullable Boolean shared,
    @Schema(description = "An image or a template. With archive, which of the images in that.")
        @Nullable String from,
    @Schema(description = "An upload that is an OCI layout, a docker save, or an export.")
        @Nullable String archive,
    @Schema(description = "Its text.") @Nullable String dockerfile,
    @Schema(description = "An upload with the files for COPY and ADD.") @Nullable String context,
    @Nullable Map<String, String> buildArgs,
    @Schema(description = "The stage to end with.") @Nullable String target,
    @Schema(description = "Runs every step anew.") @Nullable Boolean noCache,
    @Schema(description = "They are used for this build, and never stored.")
        @Nullable List<RegistryLogin> credentials,
    @Schema(description = "A stored policy for RUN.") @Nullable String policy,
    @Schema(description = "For RUN. With no policy either, all that the grant allows.")
        @Nullable Network network,
    @Schema(description = "For RUN. Each becomes a variable.") @Nullable List<String> secrets,
    @Nullable BuildLimits limits,
    @Schema(description = "In place of those that are inherited or found.")
        @Nullable List<LanguageRequest> languages,
    @Schema(description = "A command that runs before the snapshot is taken.")
        @Nullable List<String> warmUp,
    @Schema(description = "How many VMs wait for runs on its tag latest.")
        @Nullable Long poolSize) {

  /** For a shipped recipe. */
  static BuildRequest ofRecipe(String name) {
    return new BuildRequest(
        name, null, true, null, null, null, null, null, null, null, null, null, null, null, null,
        null, null, null);
  }

  /** An account at a registry. */
  @Schema(additionalProperties = Schema.False.class)
  public record RegistryLogin(
      @Schema(description = "Its host and any port, as in an image's name.")
          @Nullable String registry,
      @Nullable String username,
      @Nullable String password) {
    @Override
    public String toString() {
      return "a login";
    }
  }

  /** For the VM of each RUN, but for the time, which is the whole build's. */
  @Schema(additionalProperties = Schema.False.class)
  public record BuildLimits(
      @Nullable Long timeoutMs,
      @Nullable Long memoryMib,
      @Nullable Long cpuPercent,
      @Nullable Long diskMib) {}

  /** A language, as a template declares it. */
  @Schema(additionalProperties = Schema.False.class)
  public record LanguageRequest(
      @Nullable String name,
      @Schema(description = "The source's name in the working directory.") @Nullable String file,
      @Nullable List<String> compile,
      @Nullable List<String> run,
      @Nullable String version,
      @Schema(description = "Only for Python: the interpreter waits in the snapshot.")
          @Nullable Boolean prestart,
      @Schema(description = "Modules that it imports there.") @Nullable List<String> preload) {}
}

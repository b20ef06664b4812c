package dev.portfire.build;

import dev.portfire.model.Bytes;
import dev.portfire.template.Toolchain;
import dev.portfire.template.Traits;
import dev.portfire.template.Version;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A version of a template. */
@Schema
public record TemplateInfo(
    String name,
    @Schema(description = "Null if it is for all.") @Nullable String tenant,
    String digest,
    List<String> tags,
    long sizeBytes,
    Instant createdAt,
    String user,
    String workdir,
    Map<String, String> env,
    List<String> entrypoint,
    List<String> cmd,
    List<Toolchain> languages,
    List<String> warmUp,
    long poolSize) {

  static TemplateInfo of(Version version) {
    Traits traits = version.traits();
    return new TemplateInfo(
        version.name(),
        version.isShared() ? null : version.owner(),
        version.digest(),
        version.tags(),
        version.bytes(),
        version.createdAt(),
        traits.user(),
        traits.directory(),
        traits.config().env(),
        traits.config().entrypoint(),
        traits.config().cmd(),
        traits.languages(),
        traits.warmUp(),
        traits.poolSize());
  }

  /** By name, and then newest first. */
  @Schema
  public record TemplateList(List<TemplateInfo> templates) {}

  /** Whose are wanted, beside the shared ones. */
  @Schema(additionalProperties = Schema.False.class)
  public record TemplateQuery(
      @Nullable String tenant,
      @Schema(description = "Only this one's versions, the untagged too.") @Nullable String name) {}

  /** Gives a version another tag. */
  @Schema(additionalProperties = Schema.False.class)
  public record TagRequest(@Nullable String name, @Nullable String tenant, @Nullable String tag) {}

  /** A tar that a build can name, for an hour. */
  @Schema
  public record Upload(String id, long sizeBytes) {}

  /** What a build does, as it does it. */
  @Schema
  public record BuildEvent(
      @Schema(description = "step, output or result.") String type,
      @Nullable String text,
      @Nullable Bytes dataBase64,
      @Nullable TemplateInfo result) {}

  /** A language, and a template that has it. */
  @Schema
  public record LanguageInfo(
      String name,
      @Schema(description = "Null if it is not known, or not built yet.") @Nullable String version,
      String template,
      @Schema(description = "False for a shipped template that nobody has used yet.")
          boolean built) {}

  /** The first of each name is the one that a run gets by its language alone, if any is. */
  @Schema
  public record LanguageList(List<LanguageInfo> languages) {}
}

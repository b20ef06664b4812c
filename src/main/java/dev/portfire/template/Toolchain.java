package dev.portfire.template;

import dev.portfire.model.Bytes;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.media.Schema;

/** One of a template's languages: how source becomes a process. */
@Schema
public record Toolchain(
    String name,
    @Schema(description = "The source's name in the working directory.") String file,
    @Schema(description = "Empty if there is nothing to compile.") List<String> compile,
    List<String> run,
    @Schema(description = "Empty if the template does not say.") String version,
    @Schema(description = "Whether the interpreter is started ahead of a run.") boolean prestart,
    @Schema(description = "The modules that it has imported there.") List<String> preload) {

  public static Toolchain interpreted(String name, String file, String interpreter) {
    return new Toolchain(name, file, List.of(), List.of(interpreter, file), "", false, List.of());
  }

  public Toolchain at(String otherVersion) {
    return new Toolchain(name, file, compile, run, otherVersion, prestart, preload);
  }

  public Toolchain startedAfresh() {
    return new Toolchain(name, file, compile, run, version, false, List.of());
  }

  public boolean runsNode() {
    return run.getFirst().matches("(.*/)?node(js)?");
  }

  private Optional<Language> builtIn() {
    return file.endsWith(".py")
        ? Optional.of(Language.PYTHON)
        : Optional.of(Language.BASH).filter(_ -> file.endsWith(".sh"));
  }

  /** Source as an editor saved it, in a form that its tools read. A binary stays as it is. */
  public Bytes tidy(Bytes saved) {
    return builtIn().map(language -> language.tidy(saved)).orElseGet(() -> Language.utf8(saved));
  }
}

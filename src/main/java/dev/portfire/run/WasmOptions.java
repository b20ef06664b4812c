package dev.portfire.run;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Refusal;
import dev.portfire.sandbox.Program;
import dev.portfire.sandbox.RelativePaths;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** What a WebAssembly module is given. */
@Schema(additionalProperties = Schema.False.class)
public record WasmOptions(
    @Schema(description = "About how many instructions it may execute.") @Nullable Long fuel,
    @Schema(description = "Under the working directory, or a dot for that itself.")
        @Nullable List<String> directories) {
  private static final long FUEL = 10_000_000_000L;
  private static final int MAX_DIRECTORIES = 32;

  /** For rootfs/recipes/wasm/run.py, which passes on only the variables that are named here. */
  private record Orders(long fuel, List<String> directories, List<String> variables) {}

  static Map<String, String> addTo(
      Map<String, String> variables, @Nullable WasmOptions asked, Program.Entry entry) {
    if (!(entry instanceof Program.Source source && source.toolchain().name().equals("wasm"))) {
      if (asked != null) {
        throw Refusal.invalid("wasm", "is only for code in the language wasm");
      }
      return variables;
    }
    WasmOptions options = requireNonNullElse(asked, new WasmOptions(null, null));
    List<String> directories = requireNonNullElse(options.directories(), List.of());
    if (directories.size() > MAX_DIRECTORIES) {
      throw Refusal.invalid("wasm.directories", "there are over " + MAX_DIRECTORIES);
    }
    Map<String, String> all = new LinkedHashMap<>(variables);
    all.put(
        "PORTFIRE_WASM",
        Json.tree(
                new Orders(
                    Refusal.within("wasm.fuel", options.fuel(), FUEL, 1, Long.MAX_VALUE),
                    directories.stream()
                        .map(
                            path ->
                                path.equals(".")
                                    ? path
                                    : RelativePaths.check("wasm.directories", path))
                        .toList(),
                    List.copyOf(variables.keySet())))
            .toString());
    return all;
  }
}

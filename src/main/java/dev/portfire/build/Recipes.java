package dev.portfire.build;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.reflect.ClassPath;
import dev.portfire.image.Layer;
import dev.portfire.image.TarReader;
import dev.portfire.model.Digests;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import dev.portfire.run.Json;
import dev.portfire.template.Shipped;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Makes a shipped template by its script in rootfs/recipes. That runs on the host, as the set-up's
 * scripts do: it unpacks Debian's signed packages, and takes no word of any tenant's.
 */
record Recipes(Build build, String mirror) {
  private static final String RESOURCES = "rootfs/";

  Stack make(String name) throws IOException {
    SortedMap<String, byte[]> scripts = scriptsOf(name);
    var hash = Digests.sha256();
    scripts.values().forEach(hash::update);
    String key = "recipe " + name + Digests.hex(hash);
    Optional<Path> known = build.cached(key);
    Optional<String> packages = known.isEmpty() ? Optional.empty() : build.cache().recall(key);
    Path layer;
    if (known.isPresent() && packages.isPresent()) {
      build.work().say("the packages of " + name + ": cached");
      layer = known.get();
    } else {
      Path directory = run(name, scripts);
      try (InputStream tar =
          new BufferedInputStream(Files.newInputStream(directory.resolve("root.tar")))) {
        layer = build.cache().write(writer -> TarReader.copy(tar, writer, false, build.work()));
      }
      packages = Optional.of(Files.readString(directory.resolve("packages")));
      build.cache().note(key, packages.get());
      build.cache().add(Cache.LAYER, key, layer);
    }
    JsonNode recipe =
        Manifests.parse(requireNonNull(scripts.get("recipes/" + name + "/template.json")));
    return Stack.SCRATCH
        .plus(layer, Layer.id(layer))
        .with(Manifests.configOf(recipe))
        .declaring(declarationOf(recipe.path("template"), packages.get().lines().toList()));
  }

  /** A recipe's version of a language is the name of the package that has it. */
  private static Declaration declarationOf(JsonNode fields, List<String> packages) {
    Declaration declared = Json.read(fields, Declaration.Asked.class).over(Declaration.NONE);
    return new Declaration(
        declared.languages().stream()
            .map(language -> language.at(versionOf(language.version(), packages)))
            .toList(),
        declared.warmUp(),
        declared.poolSize());
  }

  /** The maker's own, without Debian's epoch and revision. The lines are NAME_VERSION. */
  static String versionOf(String name, List<String> packages) {
    return packages.stream()
        .filter(line -> line.startsWith(name + "_"))
        .map(line -> line.substring(name.length() + 1).replaceAll("^\\d+%3a|[-+~%].*", ""))
        .findFirst()
        .orElse("");
  }

  /** The recipes that it is made of, as a pattern. */
  private static String partsOf(String name) {
    return name.equals(Shipped.INTERPRETER) ? "(" + name + "|data-science)" : name;
  }

  private static SortedMap<String, byte[]> scriptsOf(String name) throws IOException {
    SortedMap<String, byte[]> scripts = new TreeMap<>();
    for (ClassPath.ResourceInfo resource :
        ClassPath.from(requireNonNull(Recipes.class.getClassLoader())).getResources()) {
      if (resource
          .getResourceName()
          .matches(
              RESOURCES + "(debian\\.sh|base/.*|recipes/[^/]*|recipes/" + partsOf(name) + "/.*)")) {
        scripts.put(
            resource.getResourceName().substring(RESOURCES.length()),
            resource.asByteSource().read());
      }
    }
    return scripts;
  }

  private Path run(String name, Map<String, byte[]> scripts) throws IOException {
    Path directory = Files.createDirectory(build.work().newFile());
    for (Map.Entry<String, byte[]> script : scripts.entrySet()) {
      Path file = directory.resolve(RESOURCES + script.getKey());
      Files.createDirectories(requireNonNull(file.getParent()));
      Files.write(file, script.getValue());
    }
    build.work().say("unpacking Debian's packages for " + name);
    var builder = new ProcessBuilder("bash", RESOURCES + "recipes/build.sh", name);
    builder.environment().keySet().removeIf(variable -> variable.startsWith("PORTFIRE_"));
    builder.environment().put("PORTFIRE_DEBIAN_MIRROR", mirror);
    Process process = builder.directory(directory.toFile()).redirectErrorStream(true).start();
    process.getOutputStream().close();
    String last = "";
    try (var _ = build.work().endingWith(() -> end(process));
        BufferedReader output = process.inputReader(UTF_8)) {
      for (String line; (line = output.readLine()) != null; last = line) {
        build.work().showLine(line);
      }
      if (process.waitFor() != 0) {
        throw new IOException("its recipe failed: " + Text.printable(last, 500));
      }
      return directory;
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    } finally {
      end(process);
    }
  }

  private static void end(Process process) {
    List<ProcessHandle> descendants = process.descendants().toList();
    process.destroyForcibly();
    descendants.forEach(ProcessHandle::destroyForcibly);
  }
}

package dev.portfire.build;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.io.ByteSource;
import dev.portfire.image.Attributes;
import dev.portfire.image.Raw;
import dev.portfire.image.Tree;
import dev.portfire.model.Text;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** An uploaded OCI layout, or what {@code docker save} wrote. */
record Archive(Tree files) implements Blobs {
  /** The name may be empty if there is only one image. */
  Stack read(Importer importer, String name) throws IOException {
    if (files.find("manifest.json").isPresent()) {
      JsonNode image =
          pick(json("manifest.json"), name, each -> Manifests.strings(each.path("RepoTags")))
              .getFirst();
      return importer.read(
          json(image.path("Config").asText()),
          Manifests.strings(image.path("Layers")).stream()
              .<Importer.Packed>map(path -> () -> file(path))
              .toList());
    }
    if (files.find("index.json").isEmpty()) {
      throw new IOException("it has neither index.json nor manifest.json, and so is no image");
    }
    ObjectNode index = JsonNodeFactory.instance.objectNode();
    index
        .putArray("manifests")
        .addAll(pick(json("index.json").path("manifests"), name, Archive::namesOf));
    return importer.read(this, index);
  }

  private static List<String> namesOf(JsonNode descriptor) {
    return Stream.of("org.opencontainers.image.ref.name", "io.containerd.image.name")
        .map(key -> descriptor.path("annotations").path(key).asText())
        .filter(name -> !name.isEmpty())
        .toList();
  }

  /** Several that have the same names are one image, for several platforms. */
  private static List<JsonNode> pick(
      JsonNode images, String name, Function<JsonNode, List<String>> names) throws IOException {
    List<JsonNode> found =
        images
            .valueStream()
            .filter(
                image ->
                    name.isEmpty()
                        || names.apply(image).stream().anyMatch(each -> isCalled(each, name)))
            .toList();
    if (found.stream().map(names).distinct().count() != 1) {
      throw new IOException(
          "name one of its images, in from or as PATH:IMAGE: "
              + Text.printable(
                  images.valueStream().map(names).flatMap(List::stream).toList().toString(), 500));
    }
    return found;
  }

  private static boolean isCalled(String full, String name) {
    return Stream.of(name, name + ":latest")
        .anyMatch(each -> ("/" + full).endsWith("/" + each) || full.endsWith(":" + each));
  }

  private ByteSource file(String path) throws IOException {
    return files
        .find(Raw.of(path))
        .filter(node -> node.is(Attributes.FILE))
        .orElseThrow(() -> new IOException("the archive lacks " + Text.quote(path)))
        .content()
        .source();
  }

  private byte[] start(String path) throws IOException {
    return file(path).slice(0, Manifests.MAX_BYTES + 1).read();
  }

  private JsonNode json(String path) throws IOException {
    return Manifests.parse(start(path));
  }

  @Override
  public byte[] document(String digest, boolean isManifest) throws IOException {
    return start(pathOf(digest));
  }

  @Override
  public ByteSource layer(String digest, long size) throws IOException {
    return file(pathOf(digest));
  }

  static String pathOf(String digest) {
    return "blobs/" + digest.replace(':', '/');
  }
}

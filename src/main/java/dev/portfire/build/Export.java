package dev.portfire.build;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.io.CountingOutputStream;
import dev.portfire.image.Attributes;
import dev.portfire.image.Budget;
import dev.portfire.image.Entry;
import dev.portfire.image.TarWriter;
import dev.portfire.image.Tree;
import dev.portfire.model.Digests;
import dev.portfire.run.Json;
import dev.portfire.storage.Ciphers;
import dev.portfire.store.StoredJson;
import dev.portfire.template.ImageConfig;
import dev.portfire.template.Traits;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A template as a tar of an OCI layout: one layer, and what it declares in a label. */
final class Export {
  private static final String LABEL = "dev.portfire.template";
  private static final String TYPE = "application/vnd.oci.image.";

  private final TarWriter tar;

  private Export(OutputStream out) {
    tar = new TarWriter(out);
  }

  /** The label is anybody's word, so it is checked as a request is. */
  static @Nullable Declaration declaredIn(JsonNode config) throws IOException {
    JsonNode label = config.path("config").path("Labels").path(LABEL);
    return label.isTextual()
        ? Json.read(Manifests.parse(label.asText().getBytes(UTF_8)), Declaration.Asked.class)
            .over(Declaration.NONE)
        : null;
  }

  /** The layer is made twice, since its digest comes before it. */
  static void write(String name, Tree tree, Traits traits, OutputStream to, Budget budget)
      throws IOException {
    MessageDigest hash = Ciphers.sha256();
    var dry =
        new CountingOutputStream(new DigestOutputStream(OutputStream.nullOutputStream(), hash));
    TarWriter.write(tree, dry, budget);
    String digest = "sha256:" + Digests.hex(hash);

    var out = new BufferedOutputStream(to, 64 << 10);
    var export = new Export(out);
    export.add("oci-layout", json(Map.of("imageLayoutVersion", "1.0.0")));
    Map<String, Object> manifest =
        export.blob(
            "manifest.v1+json",
            Map.of(
                "schemaVersion",
                2,
                "mediaType",
                TYPE + "manifest.v1+json",
                "config",
                export.blob("config.v1+json", configOf(traits, digest)),
                "layers",
                List.of(descriptor("layer.v1.tar", digest, dry.getCount()))));
    manifest.put("annotations", Map.of("org.opencontainers.image.ref.name", name));
    export.add("index.json", json(Map.of("schemaVersion", 2, "manifests", List.of(manifest))));
    export.tar.add(
        file(Archive.pathOf(digest), dry.getCount()), body -> TarWriter.write(tree, body, budget));
    export.tar.finish();
    out.flush();
  }

  private static Map<String, Object> configOf(Traits traits, String layer) {
    ImageConfig image = traits.config();
    return Map.of(
        "os",
        "linux",
        "architecture",
        "amd64",
        "rootfs",
        Map.of("type", "layers", "diff_ids", List.of(layer)),
        "config",
        Map.of(
            "User", image.user(),
            "Env", image.env().entrySet().stream().map(Object::toString).toList(),
            "WorkingDir", image.workdir(),
            "Entrypoint", image.entrypoint(),
            "Cmd", image.cmd(),
            "Shell", image.shell(),
            "Labels", Map.of(LABEL, StoredJson.write(Declaration.of(traits)))));
  }

  private static byte[] json(Map<String, ?> fields) {
    return Json.tree(fields).toString().getBytes(UTF_8);
  }

  private static Map<String, Object> descriptor(String type, String digest, long size) {
    return new TreeMap<>(Map.of("mediaType", TYPE + type, "digest", digest, "size", size));
  }

  private Map<String, Object> blob(String type, Map<String, ?> fields) throws IOException {
    byte[] content = json(fields);
    String digest = Manifests.digestOf(content);
    add(Archive.pathOf(digest), content);
    return descriptor(type, digest, content.length);
  }

  private void add(String path, byte[] content) throws IOException {
    tar.add(file(path, content.length), body -> body.write(content));
  }

  private static Entry file(String path, long size) {
    return Entry.put(path, Attributes.plain(Attributes.FILE | 0644), "", size);
  }
}

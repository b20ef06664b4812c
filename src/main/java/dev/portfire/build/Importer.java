package dev.portfire.build;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.io.ByteSource;
import com.google.common.io.ByteStreams;
import dev.portfire.image.TarReader;
import dev.portfire.image.Unpacking;
import dev.portfire.model.Digests;
import dev.portfire.model.Text;
import dev.portfire.storage.Ciphers;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Brings an image's layers into the cache. Each is believed only once both its digests are right.
 */
record Importer(Work work, Cache.Share cache) {
  private static final int MAX_LAYERS = 512;

  /** A layer as it is stored, checked as far as it can be before it is unpacked. */
  interface Packed {
    ByteSource fetch() throws IOException;
  }

  /** From a manifest or an index. */
  Stack read(Blobs blobs, JsonNode top) throws IOException {
    JsonNode manifest = Manifests.choose(blobs, top);
    List<Packed> layers = new ArrayList<>();
    for (JsonNode layer : manifest.path("layers")) {
      String digest = Manifests.digest(layer.path("digest"));
      long size = layer.path("size").asLong();
      work.requireAtMost(size);
      layers.add(
          () -> {
            ByteSource blob = blobs.layer(digest, size);
            Manifests.verify("the layer", digest, digestOf(blob));
            return blob;
          });
    }
    return read(
        Manifests.fetch(blobs, Manifests.digest(manifest.at("/config/digest")), false), layers);
  }

  Stack read(JsonNode config, List<Packed> layers) throws IOException {
    JsonNode digests = config.at("/rootfs/diff_ids");
    if (digests.size() != layers.size() || layers.size() > MAX_LAYERS) {
      throw new IOException(
          "its manifest and its configuration differ on its layers, or it has over " + MAX_LAYERS);
    }
    Stack stack =
        Stack.SCRATCH.with(Manifests.configOf(config)).declaring(Export.declaredIn(config));
    for (int i = 0; i < layers.size(); i++) {
      String digest = Manifests.digest(digests.path(i));
      String which = "layer " + (i + 1) + " of " + layers.size();
      Optional<Path> known = cache.find(Cache.LAYER, digest);
      work.say(which + ", " + digest.substring(7, 19) + (known.isPresent() ? ": cached" : ""));
      try {
        stack = stack.plus(known.isPresent() ? known.get() : unpack(layers.get(i), digest), digest);
      } catch (IOException e) {
        throw new IOException(which + ": " + Text.cause(e), e);
      }
    }
    return stack;
  }

  private Path unpack(Packed packed, String digest) throws IOException {
    MessageDigest found = Ciphers.sha256();
    try (InputStream raw = packed.fetch().openStream();
        InputStream tar = new DigestInputStream(Unpacking.of(raw), found)) {
      Path layer = cache.write(writer -> TarReader.copy(tar, writer, true, work));
      ByteStreams.exhaust(work.counting(tar));
      Manifests.verify("its content", digest, "sha256:" + Digests.hex(found));
      return cache.add(Cache.LAYER, digest, layer);
    }
  }

  String digestOf(ByteSource blob) throws IOException {
    MessageDigest digest = Ciphers.sha256();
    try (InputStream in = new DigestInputStream(blob.openStream(), digest)) {
      work.copy(in, OutputStream.nullOutputStream(), blob.size());
    }
    return "sha256:" + Digests.hex(digest);
  }
}

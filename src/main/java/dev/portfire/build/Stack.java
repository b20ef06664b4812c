package dev.portfire.build;

import dev.portfire.image.Budget;
import dev.portfire.image.ErofsReader;
import dev.portfire.image.Tree;
import dev.portfire.model.Digests;
import dev.portfire.template.ImageConfig;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An image, or a stage of a build so far.
 *
 * @param bottom a template's root image, if it begins with one
 * @param key stands for its files
 * @param declared the languages, warm-up and pool size that it brings along
 */
record Stack(
    @Nullable Path bottom,
    List<Path> layers,
    String key,
    ImageConfig config,
    @Nullable Declaration declared) {
  static final Stack SCRATCH = new Stack(null, List.of(), "scratch", ImageConfig.NONE, null);

  /** The layer's key need not cover what is under it. */
  Stack plus(Path layer, String layerKey) {
    return new Stack(
        bottom,
        Stream.concat(layers.stream(), Stream.of(layer)).toList(),
        Digests.of(key + "\n" + layerKey),
        config,
        declared);
  }

  Stack with(ImageConfig next) {
    return new Stack(bottom, layers, key, next, declared);
  }

  Stack declaring(@Nullable Declaration declaration) {
    return new Stack(bottom, layers, key, config, declaration);
  }

  /** Read anew at each call, so that no step holds those of another. */
  Tree tree(Budget budget) throws IOException {
    Tree tree = bottom == null ? new Tree(budget) : ErofsReader.read(bottom, budget);
    for (Path layer : layers) {
      tree.apply(layer);
    }
    return tree;
  }
}

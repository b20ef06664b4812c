package dev.portfire.vmm;

import dev.portfire.model.Bytes;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Optional;

/** Reads a file under a directory that others may change at the same time. */
public final class Beneath {
  private Beneath() {}

  /**
   * Each step is taken from a descriptor of the one before, and none follows a link.
   *
   * @param names none of them is empty, a dot or two, or holds a slash
   * @return up to {@code limit} bytes, or nothing if a step is a link or a special file
   */
  public static Optional<Bytes> read(Path directory, List<String> names, int limit)
      throws IOException {
    try (var held = new Undo()) {
      Path at = held.own(Libc.pin(directory.toRealPath())).path();
      for (String name : names) {
        if (!Files.readAttributes(at, BasicFileAttributes.class).isDirectory()) {
          return Optional.empty();
        }
        at = held.own(Libc.pin(at.resolve(name))).path();
      }
      if (!Files.readAttributes(at, BasicFileAttributes.class).isRegularFile()) {
        return Optional.empty();
      }
      try (InputStream in = Files.newInputStream(at)) {
        return Optional.of(Bytes.wrap(in.readNBytes(limit)));
      }
    }
  }
}

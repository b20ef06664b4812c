package dev.portfire.storage;

import static java.util.Objects.requireNonNull;

import dev.portfire.model.Chore;
import dev.portfire.model.Disk;
import dev.portfire.model.Timing;
import dev.portfire.vmm.Blank;
import dev.portfire.vmm.Image;
import dev.portfire.vmm.Sparse;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A directory whose content is encrypted under one key. */
public final class Locker {
  private static final String VOLUME = "volume";

  private final Path directory;
  private final byte[] key;

  private final Chore.Work afterSync;

  Locker(Path directory, byte[] key) {
    this(directory, key, () -> {});
  }

  Locker(Path directory, byte[] key, Chore.Work afterSync) {
    this.afterSync = afterSync;
    this.directory = directory;
    this.key = key;
  }

  public String id() {
    return directory.getFileName().toString();
  }

  public Image asImage(Timing timing) {
    return new Image() {
      @Override
      public void save(String part, Sparse.Source content) throws IOException {
        Part.write(directory.resolve(part), key, content, timing);
      }

      @Override
      public Sparse.Source open(String part) {
        return into -> Part.read(directory.resolve(part), key, into, timing);
      }

      @Override
      public Timing timing() {
        return timing;
      }
    };
  }

  public void put(String part, byte[] content) throws IOException {
    Part.write(
        directory.resolve(part),
        key,
        into -> {
          into.put(0, content, 0, content.length);
          return content.length;
        },
        new Timing());
  }

  public byte[] get(String part) throws IOException {
    var content = new ByteArrayOutputStream();
    Part.read(
        directory.resolve(part),
        key,
        (_, data, from, length) -> content.write(data, from, length),
        new Timing());
    return content.toByteArray();
  }

  /** In the clear, for what is no secret. */
  public void label(String name, String text) throws IOException {
    Files.writeString(directory.resolve(name), text);
  }

  public String label(String name) throws IOException {
    return Disk.readText(directory.resolve(name), 1 << 20);
  }

  /** Makes it a volume of that size, with an empty file system. */
  public void format(Blank blank, long bytes) throws IOException {
    Sparse.write(volumeFile(), bytes, Xts.encrypting(volumeKey(), blank::pourAll));
  }

  public Path volumeFile() {
    return directory.resolve(VOLUME);
  }

  /** For AES-256 in XTS mode. */
  public byte[] volumeKey() {
    return ByteBuffer.allocate(64)
        .put(Ciphers.derive(key, "volume data"))
        .put(Ciphers.derive(key, "volume tweak"))
        .array();
  }

  /** Puts all of it on the disk, and in a fleet in the bucket, and returns its size. */
  public long sync() throws IOException {
    long bytes = 0;
    for (Path path :
        Stream.concat(
                Disk.list(directory).stream(),
                Stream.of(directory, requireNonNull(directory.getParent())))
            .toList()) {
      try (FileChannel file = FileChannel.open(path)) {
        file.force(true);
        bytes += file.size();
      }
    }
    afterSync.run();
    return bytes;
  }
}

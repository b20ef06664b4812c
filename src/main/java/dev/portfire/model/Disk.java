package dev.portfire.model;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/** File work that several layers need. */
public final class Disk {
  private Disk() {}

  /** Makes the directory if need be, and keeps every other user out of it. */
  public static Path privateDirectory(Path path) throws IOException {
    return chmod(Files.createDirectories(path), "rwx------");
  }

  public static Path chmod(Path path, String permissions) throws IOException {
    return Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(permissions));
  }

  /** Readers see the old file or the whole new one. Its mode is 0600. */
  public static void writeAtomically(Path path, String content) throws IOException {
    Path partial = Files.createTempFile(requireNonNull(path.getParent()), ".partial", "");
    try {
      Files.writeString(partial, content, StandardOpenOption.SYNC, StandardOpenOption.WRITE);
      Files.move(partial, path, StandardCopyOption.ATOMIC_MOVE);
      try (FileChannel directory = FileChannel.open(requireNonNull(path.getParent()))) {
        directory.force(true);
      }
    } finally {
      Files.deleteIfExists(partial);
    }
  }

  /** A text file as any editor saved it: UTF-8 or, after a byte order mark, UTF-16. */
  public static String readText(Path file, int limit) throws IOException {
    if (Files.isDirectory(file)) {
      throw new IOException(file + " is a directory");
    }
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(limit + 1);
    }
    if (bytes.length > limit) {
      throw new IOException(file + " is over " + limit + " bytes");
    }
    return textOf(bytes);
  }

  public static String textOf(byte[] bytes) {
    boolean wide = bytes.length >= 2 && (bytes[0] & 0xfe) == 0xfe && (bytes[0] ^ bytes[1]) == 1;
    return new String(bytes, wide ? StandardCharsets.UTF_16 : UTF_8).replace("\uFEFF", "");
  }

  /** Leaves holes where the source has zeros, as most of a guest's memory does. */
  public static void copySparsely(Path source, Path target) throws IOException {
    ByteBuffer chunk = ByteBuffer.allocateDirect(64 << 10);
    ByteBuffer zeros = ByteBuffer.allocateDirect(chunk.capacity());
    try (FileChannel in = FileChannel.open(source, LinkOption.NOFOLLOW_LINKS);
        var out = new RandomAccessFile(target.toFile(), "rw")) {
      out.setLength(in.size());
      while (in.read(chunk.clear()) > 0) {
        if (!chunk.flip().equals(zeros)) {
          while (chunk.hasRemaining()) {
            out.getChannel().write(chunk, in.position() - chunk.remaining());
          }
        }
      }
    }
  }

  public static List<Path> list(Path directory) throws IOException {
    try (Stream<Path> entries = Files.list(directory)) {
      return entries.sorted().toList();
    }
  }

  /** Follows no link. What is already gone, or goes meanwhile, is no error. */
  public static void removeTree(Path path) throws IOException {
    try {
      if (Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)) {
        for (Path entry : list(path)) {
          removeTree(entry);
        }
      }
      Files.delete(path);
    } catch (NoSuchFileException gone) {
      // Which is what was wanted.
    }
  }

  public static FileChannel openLockFile(Path path) throws IOException {
    return FileChannel.open(
        path, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE);
  }

  /** Takes a lock among processes, which closing the result gives up. */
  public static Closeable lock(Path path, Duration limit) throws IOException {
    try (var undo = new Undo()) {
      FileChannel file = undo.own(openLockFile(path));
      for (var deadline = Deadline.in(limit);
          file.tryLock() == null;
          Waits.sleep(Duration.ofMillis(20))) {
        if (deadline.hasPassed()) {
          throw new LockBusyException(path);
        }
      }
      return undo.keep(file);
    }
  }

  /** Never ask about a lock that this process holds: closing the file would give it up. */
  public static boolean isLocked(Path path) throws IOException {
    try (FileChannel file = FileChannel.open(path, StandardOpenOption.READ)) {
      return file.tryLock(0, Long.MAX_VALUE, true) == null;
    } catch (NoSuchFileException e) {
      return false;
    }
  }

  /** Another process would not let go. */
  public static final class LockBusyException extends IOException {
    LockBusyException(Path path) {
      super("another process holds " + path);
    }
  }
}

package dev.portfire.daemon;

import dev.portfire.audit.Checkpoints;
import dev.portfire.model.Deadline;
import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Waits;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;

/** The directory with all the state. At most one daemon serves it. */
public record Home(Path path, Path auditDirectory) {
  private static final Duration START_WAIT = Duration.ofMinutes(2);

  public Path adminKey() {
    return path.resolve("admin.key");
  }

  public Path database() {
    return path.resolve("portfire.db");
  }

  /** Only a host of a fleet has one. */
  public Path lease() {
    return path.resolve("fleet.lease");
  }

  public Checkpoints checkpoints() {
    return new Checkpoints(auditDirectory);
  }

  /** What the daemon presents, for clients on this host to recognise it by. */
  public Path certificate() {
    return path.resolve("daemon.crt");
  }

  /** Root's files in the service's home would lock the service out. */
  public void requireOwn() throws IOException {
    Path sign = Files.exists(lease()) ? lease() : database();
    if (Files.exists(sign)
        && !Files.getAttribute(sign, "unix:uid")
            .equals(Files.getAttribute(Path.of("/proc/self"), "unix:uid"))) {
      throw new SetupException(
          "%s belongs to %s. Start its daemon, run this as that user, or set PORTFIRE_HOME"
              .formatted(path, Files.getOwner(sign).getName()));
    }
  }

  private Path lock() {
    return path.resolve("daemon.lock");
  }

  private Path address() {
    return path.resolve("daemon.url");
  }

  /** A directory that is already there keeps its mode: all that is secret in it has its own. */
  Path create() throws IOException {
    requireOwn();
    return Files.isDirectory(path) ? path : Disk.privateDirectory(path);
  }

  /** Makes this process the home's daemon, until it ends. */
  Closeable claim() throws IOException {
    create();
    try {
      Closeable lock = Disk.lock(lock(), Duration.ofSeconds(2));
      Files.deleteIfExists(address());
      return lock;
    } catch (Disk.LockBusyException e) {
      throw new SetupException(
          "another daemon is serving " + path + ". Stop it, or set PORTFIRE_HOME", e);
    }
  }

  void publish(String url) throws IOException {
    Disk.writeAtomically(address(), url + "\n");
  }

  void retract() throws IOException {
    Files.deleteIfExists(address());
  }

  /** The URL of the daemon that serves this home, after waiting for one that is starting. */
  public Optional<String> daemon() throws IOException {
    for (var deadline = Deadline.in(START_WAIT);
        Disk.isLocked(lock());
        Waits.sleep(Duration.ofMillis(50))) {
      try {
        return Optional.of(Files.readString(address()).strip());
      } catch (NoSuchFileException e) {
        if (deadline.hasPassed()) {
          throw new IOException("the daemon of " + path + " has not begun to listen", e);
        }
      }
    }
    return Optional.empty();
  }
}

package dev.portfire.daemon;

import static java.util.Objects.requireNonNull;

import dev.portfire.audit.Audit;
import dev.portfire.audit.Checkpoints;
import dev.portfire.audit.Event;
import dev.portfire.gate.Gate;
import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.run.Ledger;
import dev.portfire.storage.Lockers;
import dev.portfire.store.Store;
import dev.portfire.vmm.Owner;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.logging.Logger;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;

/**
 * All that can't be made again, as one gzipped tar: the database, the admin key, the gate's keys,
 * the storage key, and the audit log's key and checkpoints. It can be taken while the daemon runs.
 */
public final class Backup {
  private static final long SPARE_BYTES = 1 << 30;

  private Backup() {}

  /** The database comes last, since its presence is what makes a home a used one. */
  private static SequencedMap<String, Path> members(Home home) {
    SequencedMap<String, Path> members = new LinkedHashMap<>();
    members.put("admin.key", home.adminKey());
    Checkpoints.FILES.forEach(
        name -> members.put("audit/" + name, home.auditDirectory().resolve(name)));
    Gate.FILES.forEach(name -> members.put(name, home.path().resolve(name)));
    members.put(Lockers.KEY_FILE, home.path().resolve(Lockers.KEY_FILE));
    members.put("portfire.db", home.database());
    return members;
  }

  public static void write(Home home, OutputStream out) throws IOException {
    home.requireOwn();
    if (Files.exists(home.lease())) {
      throw new SetupException(
          "a fleet's host keeps nothing of its own. Back up the database, the bucket and the"
              + " fleet's key: see docs/fleet.md");
    }
    if (!Files.exists(home.database())) {
      throw new SetupException("there is no " + home.database() + ", or this user may not read it");
    }
    home.checkpoints().requireSigningKey();
    try (var owner = new Owner(home.path())) {
      write(home, owner.workspace(), out);
    }
  }

  /** Checkpoints are copied first, so that none is ahead of the database. */
  private static void write(Home home, Path workspace, OutputStream out) throws IOException {
    Path stage = Files.createTempDirectory(workspace, "backup");
    Home copy = new Home(stage, Files.createDirectory(stage.resolve("audit")));
    try {
      if (Files.getFileStore(stage).getUsableSpace() < Files.size(home.database()) + SPARE_BYTES) {
        throw new SetupException(
            "a backup needs room in "
                + home.path()
                + " for a copy of the database, and 1 GiB to spare");
      }
      do {
        copyCheckpoints(home, stage);
        Files.deleteIfExists(copy.database());
        Store.copy(home.database(), copy.database());
      } while (!home.checkpoints().startStamp().equals(copy.checkpoints().startStamp()));
      pack(copy, out);
    } finally {
      Disk.removeTree(stage);
    }
  }

  private static void copyCheckpoints(Home home, Path stage) throws IOException {
    try (var _ = home.checkpoints().lock()) {
      for (Map.Entry<String, Path> member : members(home).entrySet()) {
        if (!member.getValue().equals(home.database()) && Files.exists(member.getValue())) {
          Files.copy(
              member.getValue(),
              stage.resolve(member.getKey()),
              StandardCopyOption.REPLACE_EXISTING);
        }
      }
    }
  }

  private static void pack(Home copy, OutputStream out) throws IOException {
    try (var tar = new TarArchiveOutputStream(new GZIPOutputStream(out, 64 << 10))) {
      tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
      for (Map.Entry<String, Path> member : members(copy).entrySet()) {
        if (Files.exists(member.getValue())) {
          var entry = new TarArchiveEntry(member.getKey());
          entry.setSize(Files.size(member.getValue()));
          entry.setMode(0100600);
          tar.putArchiveEntry(entry);
          Files.copy(member.getValue(), tar);
          tar.closeArchiveEntry();
        }
      }
    }
  }

  static void beforeMigration(Home home, Path workspace, int version) throws IOException {
    Path target =
        Disk.privateDirectory(home.path().resolve("backups"))
            .resolve("schema-" + version + ".tar.gz");
    Path partial = Files.createTempFile(workspace, "backup", "");
    write(
        home,
        workspace,
        Files.newOutputStream(partial, StandardOpenOption.WRITE, StandardOpenOption.SYNC));
    Files.move(partial, target, StandardCopyOption.ATOMIC_MOVE);
    Logger.getLogger(Backup.class.getName())
        .info("the database is about to be migrated; its backup is " + target);
  }

  /** Nothing is put in place until all has been read and checked. No database is ever replaced. */
  public static void restore(Home home, InputStream in) throws IOException {
    try (var _ = home.claim();
        var owner = new Owner(home.path())) {
      for (Path file :
          List.of(
              home.database(),
              Path.of(home.database() + "-wal"),
              home.checkpoints().publicKeyFile())) {
        if (Files.exists(file)) {
          throw new SetupException(
              file + " is in the way. Move it aside, or restore into an empty home");
        }
      }
      Home stage =
          new Home(owner.workspace(), Files.createDirectory(owner.workspace().resolve("audit")));
      unpack(in, members(stage));
      try (Store store = Store.openExisting(stage.database())) {
        String verdict =
            store.read(
                database -> database.select("PRAGMA quick_check(1)").mapTo(String.class).one());
        if (!verdict.equals("ok")) {
          throw new SetupException("the backup's database is damaged: " + Text.quote(verdict));
        }
        Ledger.distrustQueue(store);
        try (var audit = new Audit(store, stage.checkpoints(), InstantSource.system())) {
          audit.note(Event.ofDaemon("daemon.restored", Map.of()));
        }
      }
      Lockers.addKeys(home.path(), stage.path());
      Disk.privateDirectory(home.auditDirectory());
      for (Map.Entry<String, Path> member : members(home).entrySet()) {
        Path staged = stage.path().resolve(member.getKey());
        if (Files.exists(staged)) {
          try (FileChannel file = FileChannel.open(staged)) {
            file.force(true);
          }
          Files.move(staged, member.getValue(), StandardCopyOption.REPLACE_EXISTING);
        }
      }
    }
  }

  private static void unpack(InputStream in, Map<String, Path> members) throws IOException {
    try (var gzip = new GZIPInputStream(in);
        var tar = new TarArchiveInputStream(gzip)) {
      for (TarArchiveEntry entry; (entry = tar.getNextEntry()) != null; ) {
        Path target = members.get(entry.getName());
        if (target == null) {
          throw new IOException("it has " + Text.quote(entry.getName()));
        }
        Files.copy(tar, target);
        Disk.chmod(target, "rw-------");
      }
      gzip.transferTo(OutputStream.nullOutputStream()); // its checksum is at its end
      for (String needed : List.of("portfire.db", "audit/signing.key")) {
        if (!Files.exists(requireNonNull(members.get(needed)))) {
          throw new IOException("it has no " + needed);
        }
      }
    } catch (IOException e) {
      throw new SetupException(
          "cannot restore this as a backup of Portfire's: " + Text.cause(e), e);
    }
  }
}

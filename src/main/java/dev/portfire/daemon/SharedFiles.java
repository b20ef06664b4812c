package dev.portfire.daemon;

import static java.util.Objects.requireNonNull;

import dev.portfire.audit.Checkpoints;
import dev.portfire.fleet.Strongbox;
import dev.portfire.gate.Gate;
import dev.portfire.model.Disk;
import dev.portfire.model.Issuer;
import dev.portfire.model.SetupException;
import dev.portfire.storage.FleetLockers;
import dev.portfire.storage.Lockers;
import dev.portfire.store.Store;
import dev.portfire.tenant.KeyText;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.jdbi.v3.core.Handle;

/**
 * The keys that are the same on every host of a fleet. The first host gives them, and the others
 * take them.
 */
final class SharedFiles {
  private static final String AUTHORITY = "peers.pem";

  private SharedFiles() {}

  private static Map<String, Path> inHome(Home home) {
    Map<String, Path> files = new HashMap<>(Map.of("admin.key", home.adminKey()));
    Gate.FILES.forEach(name -> files.put(name, home.path().resolve(name)));
    Checkpoints.KEYS.forEach(
        name -> files.put("audit/" + name, home.auditDirectory().resolve(name)));
    return files;
  }

  /** The home's own, which are made where it has none yet. */
  static Map<String, String> of(Home home) throws IOException {
    KeyText.readOrMake(home.adminKey());
    Gate.makeFiles(home.path());
    home.checkpoints().makeKeys();
    Map<String, String> contents = new HashMap<>();
    for (Map.Entry<String, Path> file : inHome(home).entrySet()) {
      contents.put(file.getKey(), Disk.readText(file.getValue(), 64 << 10));
    }
    contents.put(Lockers.KEY_FILE, FleetLockers.masterKeysOf(home.path()));
    try {
      contents.put(AUTHORITY, Issuer.make("Portfire fleet"));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has ECDSA", e);
    }
    return contents;
  }

  static void replaceAdminKey(Handle transaction, Strongbox strongbox) {
    if (strongbox.readAll(transaction).isEmpty()) {
      throw new SetupException("that database has no fleet yet");
    }
    strongbox.put(transaction, "admin.key", KeyText.random() + "\n");
  }

  /** Puts the fleet's in the home. Returns the authority that hosts know each other by. */
  static String fetch(Store store, Strongbox strongbox, Home home) throws IOException {
    if (store.read(strongbox::readAll).isEmpty()) {
      Map<String, String> own = of(home);
      store.write(
          transaction -> {
            if (strongbox.readAll(transaction).isEmpty()) {
              own.forEach((name, content) -> strongbox.put(transaction, name, content));
            }
          });
    }
    Map<String, String> contents = store.read(strongbox::readAll);
    Disk.privateDirectory(home.auditDirectory());
    for (Map.Entry<String, Path> file : inHome(home).entrySet()) {
      String content = requireNonNull(contents.get(file.getKey()));
      if (!Files.exists(file.getValue())
          || !Disk.readText(file.getValue(), 64 << 10).equals(content)) {
        Disk.writeAtomically(file.getValue(), content);
      }
    }
    if (!Files.exists(home.lease())) {
      home.checkpoints().beginAsWitness(Instant.now());
    }
    return requireNonNull(contents.get(AUTHORITY));
  }
}

package dev.portfire.audit;

import static java.util.stream.Collectors.joining;

import dev.portfire.model.Disk;
import dev.portfire.model.Pem;
import dev.portfire.model.SetupException;
import dev.portfire.store.Store;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.spec.PKCS8EncodedKeySpec;
import java.security.spec.X509EncodedKeySpec;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;

/** The directory with the signing key and the checkpoints. Every process of a home shares it. */
public record Checkpoints(Path directory) {
  /** The newest checkpoint. */
  static final String HEAD = "head";

  /** Where the chain begins, once entries have expired. */
  static final String START = "start";

  /** One for each hour, and any head that the database no longer agreed with. */
  static final String HISTORY = "history";

  private static final String PRIVATE_KEY = "signing.key";
  private static final String PUBLIC_KEY = "signing.pub";
  private static final int MAX_FILE_BYTES = 256 << 20;

  /** All that a backup needs. */
  public static final List<String> FILES = List.of(PRIVATE_KEY, PUBLIC_KEY, START, HISTORY, HEAD);

  static final String SHARE_START = "INSERT INTO audit_starts VALUES (?, ?) ON CONFLICT DO NOTHING";

  /** Those of the files that a fleet's hosts share. */
  public static final List<String> KEYS = List.of(PRIVATE_KEY, PUBLIC_KEY);

  public void makeKeys() throws IOException {
    try (var _ = lock()) {
      makeKeysIfMissing();
    }
  }

  /** A host that joins a fleet vouches only for what it sees from then on. */
  public void beginAsWitness(Instant now) throws IOException {
    try (var _ = lock()) {
      if (read(HEAD).isEmpty()) {
        write(HEAD, List.of(Checkpoint.sign(HEAD, 0, AuditEntry.NO_HASH, now, signingKey())));
      }
    }
  }

  /** For a log that moves into a fleet's database. */
  public Consumer<Handle> sharingStart() throws IOException {
    List<Checkpoint> starts = read(START);
    return transaction ->
        starts.forEach(start -> transaction.execute(SHARE_START, start.seq(), start.line()));
  }

  /** Where the chain begins. In a fleet another host may have signed for a later start. */
  List<Checkpoint> start(Store store) throws IOException {
    List<Checkpoint> own = read(START);
    if (!store.isShared()) {
      return own;
    }
    PublicKey key = publicKey(publicKeyFile());
    return Stream.concat(
            own.stream(),
            store
                .column(String.class, "SELECT line FROM audit_starts ORDER BY seq DESC LIMIT 1")
                .stream()
                .flatMap(line -> Checkpoint.parse(line).stream())
                .filter(start -> start.kind().equals(START) && start.isSignedBy(key)))
        .max(Comparator.comparingLong(Checkpoint::seq))
        .stream()
        .toList();
  }

  public Closeable lock() throws IOException {
    return Disk.lock(Disk.privateDirectory(directory).resolve("lock"), Duration.ofMinutes(2));
  }

  public Path publicKeyFile() {
    return directory.resolve(PUBLIC_KEY);
  }

  public boolean hasSigningKey() {
    return Files.exists(directory.resolve(PRIVATE_KEY));
  }

  /** With a new key, no entry that is there already would verify. */
  public void requireSigningKey() {
    if (!hasSigningKey()) {
      throw new SetupException(
          "the audit log's key is not in "
              + directory
              + ". Check portfire.audit.directory, or put that directory's files back");
    }
  }

  /** The caller holds the lock. */
  void makeKeysIfMissing() throws IOException {
    try {
      if (!hasSigningKey()) {
        KeyPair pair = KeyPairGenerator.getInstance("Ed25519").generateKeyPair();
        Disk.writeAtomically(
            publicKeyFile(), Pem.write(Pem.PUBLIC_KEY, pair.getPublic().getEncoded()));
        Disk.writeAtomically(
            directory.resolve(PRIVATE_KEY),
            Pem.write(Pem.PRIVATE_KEY, pair.getPrivate().getEncoded()));
      }
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("every JDK has Ed25519", e);
    }
  }

  /** Changes when entries expire. */
  public String startStamp() throws IOException {
    return read(START).toString();
  }

  PrivateKey signingKey() throws IOException {
    Path file = directory.resolve(PRIVATE_KEY);
    try {
      return KeyFactory.getInstance("Ed25519")
          .generatePrivate(
              new PKCS8EncodedKeySpec(Pem.read(Pem.PRIVATE_KEY, Disk.readText(file, 4096))));
    } catch (GeneralSecurityException e) {
      throw new SetupException(file + " is not an Ed25519 private key in PEM", e);
    }
  }

  static PublicKey publicKey(Path file) throws IOException {
    try {
      return KeyFactory.getInstance("Ed25519")
          .generatePublic(
              new X509EncodedKeySpec(Pem.read(Pem.PUBLIC_KEY, Disk.readText(file, 4096))));
    } catch (GeneralSecurityException e) {
      throw new SetupException(file + " is not an Ed25519 public key in PEM", e);
    }
  }

  /** None if the file is not there. */
  List<Checkpoint> read(String name) throws IOException {
    return Files.exists(directory.resolve(name)) ? readFile(directory.resolve(name)) : List.of();
  }

  static List<Checkpoint> readFile(Path file) throws IOException {
    return Disk.readText(file, MAX_FILE_BYTES)
        .lines()
        .flatMap(line -> Checkpoint.parse(line).stream())
        .toList();
  }

  void write(String name, List<Checkpoint> checkpoints) throws IOException {
    Disk.writeAtomically(
        directory.resolve(name), checkpoints.stream().map(Checkpoint::line).collect(joining()));
  }

  void addToHistory(Checkpoint checkpoint) throws IOException {
    write(HISTORY, Stream.concat(read(HISTORY).stream(), Stream.of(checkpoint)).toList());
  }
}

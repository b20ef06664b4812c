package dev.portfire;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.audit.Audit;
import dev.portfire.audit.Checkpoints;
import dev.portfire.model.Refusal;
import dev.portfire.run.Json;
import dev.portfire.store.Migrations;
import dev.portfire.store.Postgres;
import dev.portfire.store.PostgresAddress;
import dev.portfire.store.Store;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Keys;
import dev.portfire.tenant.Tenant;
import dev.portfire.tenant.Tenants;
import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.function.Executable;

/** The core's stores in a directory, with a clock that the test moves. */
public final class Fixture implements Closeable {
  public static final String ADMIN_KEY = "e2b_" + "ab".repeat(20);

  public Instant now = Instant.parse("2030-01-01T00:00:00Z");
  public final InstantSource clock = () -> now;
  public final Store store;
  public final Checkpoints checkpoints;
  public final Audit audit;
  public final Tenants tenants;
  public final Keys keys;

  /** The databases that a test of what is stored runs on. */
  public enum Database {
    SQLITE,
    POSTGRES
  }

  public Fixture(Path home) throws IOException {
    this(home, Database.SQLITE);
  }

  /** The same home has the same database again. */
  public Fixture(Path home, Database database) throws IOException {
    this(
        home,
        database == Database.SQLITE
            ? Store.open(home.resolve("portfire.db"), Migrations.CURRENT, _ -> {})
            : Postgres.open(postgresOf(home), 4));
  }

  public static PostgresAddress postgresOf(Path home) throws IOException {
    Path file = home.resolve("postgres.url");
    if (!Files.exists(file)) {
      Files.writeString(file, TestPostgres.shared().newDatabase());
    }
    return new PostgresAddress(Files.readString(file), null);
  }

  public Fixture(Path home, Store opened) throws IOException {
    store = opened;
    checkpoints = new Checkpoints(home.resolve("audit"));
    audit = new Audit(store, checkpoints, clock);
    tenants = new Tenants(store, audit, clock);
    keys = new Keys(store, audit, tenants, clock, ADMIN_KEY);
  }

  public void pass(Duration time) {
    now = now.plus(time);
  }

  public void sql(String statement) {
    store.write(database -> database.execute(statement));
  }

  /** A request's record, from JSON with single quotes. */
  public static <T> T json(String text, Class<T> type) {
    try {
      return Json.read(new ByteArrayInputStream(text.replace('\'', '"').getBytes(UTF_8)), type);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public Tenant tenant(String request) {
    return tenants.create(Caller.ADMIN, json(request, Tenant.TenantRequest.class));
  }

  public static String refusal(Executable call) {
    Refusal refusal = Assertions.assertThrows(Refusal.class, call);
    return refusal.code().word() + " " + refusal.getMessage();
  }

  @Override
  public void close() throws IOException {
    audit.close();
    store.close();
  }

  /** Every service of the gRPC API. */
  public static Stream<com.google.protobuf.Descriptors.FileDescriptor> protos() {
    return Stream.of(
        dev.portfire.api.v1.OverviewProto.getDescriptor(),
        dev.portfire.api.v1.WatchProto.getDescriptor(),
        dev.portfire.api.v1.Portfire.getDescriptor(),
        dev.portfire.api.v1.GateProto.getDescriptor(),
        dev.portfire.api.v1.SandboxProto.getDescriptor(),
        dev.portfire.api.v1.InterpreterProto.getDescriptor(),
        dev.portfire.api.v1.TemplateProto.getDescriptor());
  }

  public static Stream<com.google.protobuf.Descriptors.ServiceDescriptor> services() {
    return protos().flatMap(file -> file.getServices().stream());
  }
}

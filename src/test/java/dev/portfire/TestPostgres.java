package dev.portfire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Disk;
import dev.portfire.model.Ids;
import dev.portfire.model.Undo;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;

/** A real PostgreSQL of a test's own. */
public final class TestPostgres implements Closeable {
  private static final String BIN = "/usr/lib/postgresql/17/bin/";
  private static TestPostgres shared;

  private final Path directory;
  private final List<String> prefix = new ArrayList<>();
  private final String host;
  private final int port;
  private final List<String> options;
  private Process server;

  /** On the loopback, until this process ends. */
  public static synchronized TestPostgres shared() {
    if (shared == null) {
      shared = new TestPostgres(List.of(), "127.0.0.1", freePort(), "-c", "fsync=off");
      Runtime.getRuntime().addShutdownHook(new Thread(shared::close));
    }
    return shared;
  }

  public static int freePort() {
    try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      return socket.getLocalPort();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * @param within the command that enters its network namespace
   */
  public TestPostgres(List<String> within, String host, int port, String... options) {
    this.host = host;
    this.port = port;
    this.options = List.of(options);
    prefix.addAll(within);
    if (System.getProperty("user.name").equals("root")) { // which it refuses to run as
      prefix.addAll(List.of("unshare", "--map-user=65534", "--map-group=65534"));
    }
    try {
      directory = Files.createTempDirectory(Path.of("/var/tmp"), "portfire-postgres");
      assertThat(
              launch(
                      "initdb",
                      List.of(
                          "--no-sync",
                          "--no-locale",
                          "-E",
                          "UTF8",
                          "--auth=trust",
                          "--username=test",
                          "data"))
                  .waitFor())
          .as(this::log)
          .isZero();
      Files.writeString(directory.resolve("data/pg_hba.conf"), "host all all samenet trust\n");
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    }
    start();
  }

  private Process launch(String program, List<String> arguments) {
    List<String> command = new ArrayList<>(prefix);
    command.add(
        requireNonNull(System.getenv("TEST_SERVERS"), "run this with ./test") + BIN + program);
    command.addAll(arguments);
    try {
      return new ProcessBuilder(command)
          .directory(directory.toFile())
          .redirectErrorStream(true)
          .redirectOutput(directory.resolve("log").toFile())
          .start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public String log() {
    return org.assertj.core.util.Files.contentOf(directory.resolve("log").toFile(), UTF_8);
  }

  public void start() {
    server =
        launch(
            "postgres",
            Stream.concat(
                    Stream.of("-D", "data", "-h", host, "-p", Integer.toString(port), "-k", ""),
                    options.stream())
                .toList());
    org.awaitility.Awaitility.await()
        .atMost(Duration.ofMinutes(3))
        .until(() -> log().contains("ready to accept") || !server.isAlive());
    assertThat(server.isAlive()).as(this::log).isTrue();
  }

  /** With no checkpoint, as in a crash. */
  public void crash() {
    try {
      new ProcessBuilder("bash", "-c", "kill -QUIT " + server.pid()).start().waitFor();
      server.waitFor();
    } catch (IOException | InterruptedException e) {
      throw new AssertionError(e);
    }
  }

  /** Of its processes that are there now. */
  public double cpuMs() {
    return Stream.concat(Stream.of(server.toHandle()), server.descendants())
        .map(process -> Path.of("/proc/" + process.pid() + "/schedstat").toFile())
        .filter(java.io.File::exists)
        .mapToDouble(
            file ->
                Long.parseLong(org.assertj.core.util.Files.contentOf(file, UTF_8).split(" ", 2)[0])
                    / 1e6)
        .sum();
  }

  /** Returns its URL. */
  public String newDatabase() {
    String name = "t" + Ids.next();
    try (Handle database = connect(urlOf("postgres"))) {
      database.execute("CREATE DATABASE " + name);
    }
    return urlOf(name);
  }

  private String urlOf(String database) {
    return "postgresql://" + host + ":" + port + "/" + database + "?user=test&sslmode=disable";
  }

  public static Handle connect(String url) {
    return Jdbi.open("jdbc:" + url);
  }

  @Override
  public void close() {
    crash();
    Undo.quietly(() -> Disk.removeTree(directory));
  }
}

package dev.portfire.vmm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Patience;
import dev.portfire.model.Text;
import dev.portfire.model.Watchdog;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The client of {@code portfire-helper}, which owns the jails. */
public final class Helper implements Closeable {
  private static final int MAX_REPLY = 1 << 20;
  private static final Duration TREE_TIME = Duration.ofHours(1);

  /**
   * What the helper runs: {@code qemu}, {@code firecracker}, {@code jailer}, or a runtime by its
   * level.
   */
  record Description(String vmm, Path program, String confinement) {}

  private final Path socket;
  private final Patience patience;
  private final @Nullable HelperProcess process;

  /** The helper failed, or refused. That says nothing about the VM's files. */
  public static final class Failure extends IOException {
    Failure(String message) {
      super(message);
    }
  }

  private Helper(Path socket, Patience patience, @Nullable HelperProcess process) {
    this.socket = socket;
    this.patience = patience;
    this.process = process;
  }

  /** A helper that the operator runs, usually as root. */
  static Helper at(Path socket, Patience patience) {
    return new Helper(socket, patience, null);
  }

  /** A helper with our own rights. It ends when we do, however we do. */
  static Helper spawn(
      Path program, List<String> vmmOptions, Path workspace, Path jails, Patience patience)
      throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                program.toString(),
                "--exit-with-stdin",
                "--socket",
                "helper.sock",
                "--jails",
                jails.toString()));
    command.addAll(vmmOptions);
    var builder =
        new ProcessBuilder(command).directory(workspace.toFile()).redirectErrorStream(true);
    builder.environment().clear();
    var process = new HelperProcess(builder, patience);
    process.ensureRunning();
    return new Helper(workspace.resolve("helper.sock"), patience, process);
  }

  Description describe() throws IOException {
    List<String> lines = call("describe").lines().toList();
    return new Description(lines.get(0), Path.of(lines.get(1)), lines.get(2).replace(" ", ", "));
  }

  long cycleCounterKhz() throws IOException {
    return Long.parseLong(call("cycles"));
  }

  /** Starts the VMM, and returns its pid. */
  long create(String id, Jail.Plan plan, Outfit outfit, Path exchange) throws IOException {
    List<String> request =
        new ArrayList<>(
            plan.tree() != null
                ? List.of("contain", plan.tree())
                : outfit.writable().isEmpty()
                    ? List.of("create")
                    : List.of(
                        "create-writable",
                        Long.toString(outfit.largest()),
                        Integer.toString(outfit.writable().size())));
    request.addAll(
        List.of(
            id,
            plan.template() ? "1" : "0",
            Long.toString(plan.memoryBytes()),
            exchange.toString(),
            Objects.toString(plan.sealed(), ""),
            Integer.toString(
                outfit.writable().size() + outfit.readable().size() + plan.files().size())));
    for (Map<String, Path> files : List.of(outfit.writable(), outfit.readable(), plan.files())) {
      files.forEach((name, path) -> Collections.addAll(request, name, path.toString()));
    }
    request.addAll(plan.arguments());
    return Long.parseLong(call(request.toArray(String[]::new)));
  }

  void limitCpu(String id, long percent) throws IOException {
    call("limit", id, Long.toString(percent));
  }

  void limitMemory(String id, long bytes) throws IOException {
    call("limit-memory", id, Long.toString(bytes));
  }

  boolean isRunning(String id) throws IOException {
    return call("status", id).equals("running");
  }

  /** Returns once the VMM is dead and its jail and cgroup are gone. */
  void remove(String id) throws IOException {
    call("remove", id);
  }

  List<String> trees() throws IOException {
    return call("trees").lines().toList();
  }

  void unpack(String tree, Path archive) throws IOException {
    call(TREE_TIME, "unpack", tree, archive.toString());
  }

  void forget(String tree) throws IOException {
    call(TREE_TIME, "forget", tree);
  }

  String call(String... fields) throws IOException {
    return call(patience.boot(), fields);
  }

  private String call(Duration limit, String... fields) throws IOException {
    if (process != null) {
      process.ensureRunning();
    }
    String reply;
    try (SocketChannel connection = Sockets.connect(socket);
        var _ = Watchdog.closing(connection, limit)) {
      Channels.newOutputStream(connection)
          .write((String.join("\0", fields) + "\0").getBytes(UTF_8));
      connection.shutdownOutput();
      reply = new String(Channels.newInputStream(connection).readNBytes(MAX_REPLY), UTF_8);
    } catch (IOException e) {
      throw new Failure("the helper at " + socket + " does not answer: " + Text.cause(e));
    }
    if (!reply.startsWith("ok ")) {
      throw new Failure(
          "the helper refused to " + fields[0] + ": " + reply.replaceFirst("^error ", "").strip());
    }
    return reply.substring("ok ".length());
  }

  @Override
  public void close() throws IOException {
    if (process != null) {
      process.close();
    }
  }
}

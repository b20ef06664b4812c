package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.Account;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.GuestError;
import dev.portfire.channel.Jobs;
import dev.portfire.channel.Violation;
import dev.portfire.gate.Gate;
import dev.portfire.model.Bytes;
import dev.portfire.model.Chore;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.store.StoredJson;
import dev.portfire.template.Traits;
import dev.portfire.watch.Measures;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The processes in sandboxes. They belong to the guest, so no client's leaving ends one. */
public final class Processes {
  private static final int MAX_SIGNAL = 64;
  private static final int LISTED_WORDS = 32;

  private record Started(int pid, long outputBytes) {}

  private final Uses uses;
  private final Wards wards;
  private final Gate gate;
  private final SandboxOptions options;
  private final Isolation isolation;

  Processes(Uses uses, Wards wards, Gate gate, SandboxOptions options, Isolation isolation) {
    this.isolation = isolation;
    this.uses = uses;
    this.wards = wards;
    this.gate = gate;
    this.options = options;
  }

  /** Waits for its end, unless it is in the background. */
  public ProcessResult exec(Client client, ProcessRequest request) {
    boolean background = Fields.isTrue(request.background());
    return uses.run(
        client,
        request.id(),
        use -> {
          Started started = start(client, use, request, !background);
          if (background) {
            return ProcessResult.running(started.pid());
          }
          var stdout = new ByteArrayOutputStream();
          var stderr = new ByteArrayOutputStream();
          Set<String> gaps = new HashSet<>();
          ProcessResult result =
              new Following(
                      use,
                      started.pid(),
                      0,
                      0,
                      event -> {
                        ByteArrayOutputStream output =
                            event.type().equals("stdout") ? stdout : stderr;
                        if (event.dataBase64() == null) {
                          gaps.add(event.stream());
                        } else if (output.size() + event.dataBase64().length()
                            > started.outputBytes()) {
                          throw new Violation("output past its limit");
                        } else {
                          output.writeBytes(event.dataBase64().array());
                        }
                      })
                  .toTheEnd();
          client.memory().force(3L * (stdout.size() + stderr.size()));
          ProcessResult whole = result.with(stdout.toByteArray(), stderr.toByteArray(), gaps);
          return use.passage()
              .receipt(() -> whole.statement(use.row(), request, isolation))
              .map(whole::with)
              .orElse(whole);
        });
  }

  /** Starts it and follows it, so that nothing is missed. */
  public void stream(
      Client client, ProcessRequest request, Client.Events<ProcessResult.ProcessEvent> events) {
    uses.run(
        client,
        request.id(),
        use -> follow(use, start(client, use, request, false).pid(), 0, 0, events));
  }

  public void follow(
      Client client,
      ProcessRequest.FollowRequest request,
      Client.Events<ProcessResult.ProcessEvent> events) {
    int pid = pidOf(request.pid());
    long stdout =
        Refusal.within("stdout_offset", request.stdoutOffset(), 0, Jobs.NOW, Long.MAX_VALUE);
    long stderr =
        Refusal.within("stderr_offset", request.stderrOffset(), 0, Jobs.NOW, Long.MAX_VALUE);
    uses.run(client, request.id(), use -> follow(use, pid, stdout, stderr, events));
  }

  private static ProcessResult follow(
      Use use, int pid, long stdout, long stderr, Client.Events<ProcessResult.ProcessEvent> events)
      throws IOException {
    ProcessResult result = new Following(use, pid, stdout, stderr, events).announcing().toTheEnd();
    events.send(new ProcessResult.ProcessEvent("result", pid, null, null, null, null, result));
    return result;
  }

  /**
   * @param collected whether the daemon will hold its whole output
   */
  private Started start(Client client, Use use, ProcessRequest request, boolean collected)
      throws IOException {
    SandboxRow row = use.row();
    List<String> words = request.words(row.blueprint().traits().shell());
    Bytes stdin =
        Fields.either("stdin", request.stdin(), request.stdinBase64()).orElse(Bytes.EMPTY);
    boolean background = Fields.isTrue(request.background());
    Limits ceilings =
        options.ceilings(wards.tenants().visible(client.caller(), row.tenant()).quota());
    SandboxInfo.SandboxLimits usual = row.blueprint().limits();
    long timeoutMs =
        background
            ? Refusal.within(
                "timeout_ms", request.timeoutMs(), 0, 1, Duration.ofDays(365).toMillis())
            : SandboxOptions.within(
                "timeout_ms", request.timeoutMs(), usual.timeoutMs(), 1, ceilings.timeoutMs());
    long outputBytes =
        background
            ? Refusal.within(
                "output_bytes", request.outputBytes(), Long.MAX_VALUE, 0, Long.MAX_VALUE)
            : SandboxOptions.within(
                "output_bytes",
                request.outputBytes(),
                usual.outputBytes(),
                0,
                ceilings.outputBytes());
    ProcessRequest.TerminalSize pty = request.pty();
    long columns = pty == null ? 0 : pty.width();
    long rows = pty == null ? 0 : pty.height();
    Login login = Login.of(use, request.user());
    String cwd =
        request.cwd() == null
            ? homeOrRoot(use, login)
            : SandboxFiles.requireDirectory(use, login, "cwd", request.cwd());
    Map<String, String> env = environment(use, login, request);
    Fields.checkCommandLine("command", env, words);
    use.requireThawed();
    approve(client, use, request);
    try (var feeding = new Undo()) {
      feeding.own(client.memory().handOver());
      client.memory().grow(collected ? 2 * outputBytes : 0);
      boolean closes = pty == null && !Fields.isTrue(request.stdinOpen());
      Use feeder = feeding.own(use.another());
      var info =
          new ProcessResult.ProcessInfo(0, true, words, login.name(), cwd, pty != null, background);
      int pid =
          launch(
              use,
              new Jobs.Launch(
                  new Account(login.account().uid(), login.account().gid(), cwd),
                  words,
                  env,
                  columns,
                  rows,
                  Duration.ofMillis(timeoutMs),
                  outputBytes,
                  labelOf(info)));
      use.note(
          "process.started",
          Map.of(
              "pid",
              Integer.toString(pid),
              "user",
              Text.printable(login.name(), 100),
              "command_sha256",
              Digests.of(String.join("\0", words))));
      if (closes || stdin.length() > 0) {
        feedLater(feeder, pid, stdin, closes, feeding.handOver());
      }
      return new Started(pid, outputBytes);
    }
  }

  /** As a login does. A system's user may have no home. */
  private static String homeOrRoot(Use use, Login login) throws IOException {
    return login.name().equals(use.row().blueprint().traits().user())
            || SandboxFiles.isDirectory(use, login, login.directory())
        ? login.directory()
        : "/";
  }

  /** A snapshot may have renewed the channel in the meantime. */
  private void approve(Client client, Use use, ProcessRequest request) throws IOException {
    SandboxRow row = use.row();
    if (!gate.approve(
        row.subject(client.caller().keyId()),
        row.blueprint().wishes(),
        request,
        () -> client.hungUp().isDone() || !use.isCurrent())) {
      throw new Refusal(
          ErrorCode.INTERRUPTED,
          "the wait for an approval was cut short, and the process did not start");
    }
    if (!use.agent().channel().isOpen()) {
      use.reconnect(new IOException("a lost channel"));
    }
  }

  private Map<String, String> environment(Use use, Login login, ProcessRequest request) {
    Map<String, String> env =
        new LinkedHashMap<>(
            Map.of(
                "HOME",
                login.account().directory(),
                "USER",
                login.name(),
                "LOGNAME",
                login.name()));
    Traits traits = use.row().blueprint().traits();
    boolean root = login.account().uid() == 0;
    env.put(
        "PATH",
        (root ? "" : login.account().directory() + "/.local/bin:")
            + traits
                .config()
                .env()
                .getOrDefault("PATH", root ? Traits.FULL_PATH : "/usr/local/bin:/usr/bin:/bin"));
    if (request.pty() != null) {
      env.put("TERM", "xterm-256color");
    }
    env.putAll(wards.variablesIn(use.row().envLocker()));
    env.putAll(Fields.variables(request.env()));
    return traits.environment(
        use.passage()
            .measures()
            .hooks()
            .addTo(use.passage().variables(env), traits.config().env()));
  }

  private static int launch(Use use, Jobs.Launch launch) throws IOException {
    Measures measures = use.passage().measures();
    if (measures.needsGuards() && !use.agent().canGuard()) {
      throw new Refusal(
          ErrorCode.FORBIDDEN,
          "the sandbox is older than the watch that its policy asks for. Pause it, and resume it"
              + " with memory: false");
    }
    try (var _ = use.promptly("start a process")) {
      use.expectProcess();
      return use.agent()
          .jobs()
          .start(launch, measures.guard(use.row().blueprint().traits().directory()));
    } catch (GuestError e) {
      if (e.errno() != Errnos.EAGAIN) {
        throw e;
      }
      throw new Refusal(
          ErrorCode.QUOTA_EXCEEDED,
          "the sandbox has as many processes as limits.processes allows, or 128 that were"
              + " started by calls",
          e);
    }
  }

  private static String labelOf(ProcessResult.ProcessInfo info) {
    String label = StoredJson.write(info);
    for (int most = 1024; label.getBytes(UTF_8).length > Jobs.MAX_LABEL; most /= 2) {
      int each = most;
      label =
          StoredJson.write(
              new ProcessResult.ProcessInfo(
                  0,
                  true,
                  info.command().stream()
                      .limit(LISTED_WORDS)
                      .map(word -> Text.printable(word, each))
                      .toList(),
                  Text.printable(info.user(), each),
                  Text.printable(info.cwd(), each),
                  info.pty(),
                  info.background()));
    }
    return label;
  }

  /** If the data is cut short, stdin stays open, so that a part never passes for the whole. */
  private static void feedLater(Use use, int pid, Bytes data, boolean close, Undo afterwards) {
    Thread.startVirtualThread(
        () -> {
          try (afterwards) {
            try {
              feed(use, pid, new ByteArrayInputStream(data.array()), close);
            } catch (IOException e) {
              if (data.length() == 0) {
                use.reconnect(e);
                use.agent().jobs().endInput(pid);
              }
            }
          } catch (IOException | Refusal notRead) {
            // A process need not read its input.
          }
        });
  }

  private static void feed(Use use, int pid, InputStream data, boolean close) throws IOException {
    byte[] piece = new byte[ChannelStream.PIECE];
    int length = data.read(piece);
    if (length >= 0) {
      ChannelStream stdin = use.own(use.agent().jobs().feed(pid));
      for (; length >= 0 && stdin.write(piece, 0, length); length = data.read(piece)) {
        stdin.flush();
      }
      stdin.end();
      stdin.await();
    }
    if (close) {
      use.agent().jobs().endInput(pid);
    }
  }

  /** Returns once the process's pipe has taken it all. */
  public void write(Client client, ProcessRequest.StdinRequest request, InputStream data) {
    int pid = pidOf(request.pid());
    uses.run(
        client,
        request.id(),
        use -> {
          try {
            feed(use, pid, data, Fields.isTrue(request.close()));
            return pid;
          } catch (GuestError e) {
            throw refusal(e, pid);
          }
        });
  }

  public void signal(Client client, ProcessRequest.SignalRequest request) {
    int pid = pidOf(request.pid());
    int signal = (int) Refusal.within("signal", request.signal(), 15, 1, MAX_SIGNAL);
    uses.run(
        client,
        request.id(),
        use -> control(use, pid, () -> use.agent().jobs().signal(pid, signal)));
  }

  public void resize(Client client, ProcessRequest.ResizeRequest request) {
    int pid = pidOf(request.pid());
    var size = new ProcessRequest.TerminalSize(request.columns(), request.rows());
    uses.run(
        client,
        request.id(),
        use ->
            control(use, pid, () -> use.agent().jobs().resize(pid, size.width(), size.height())));
  }

  private static int control(Use use, int pid, Chore.Work control) throws IOException {
    try (var _ = use.promptly("answer")) {
      control.run();
      return pid;
    } catch (GuestError e) {
      throw refusal(e, pid);
    }
  }

  public ProcessResult.ProcessList list(Client client, @Nullable String id) {
    return uses.run(
        client,
        id,
        use -> {
          try (var _ = use.promptly("list its processes")) {
            return new ProcessResult.ProcessList(
                use.agent().jobs().list().stream()
                    .sorted(Comparator.comparingInt(Jobs.Listed::pid))
                    .flatMap(
                        job ->
                            StoredJson.tryRead(job.label(), ProcessResult.ProcessInfo.class)
                                .stream()
                                .map(
                                    info ->
                                        new ProcessResult.ProcessInfo(
                                            job.pid(),
                                            !job.ended(),
                                            info.command(),
                                            info.user(),
                                            info.cwd(),
                                            info.pty(),
                                            info.background())))
                    .toList());
          }
        });
  }

  private static int pidOf(@Nullable Long pid) {
    if (pid == null) {
      throw Refusal.invalid("pid", "is required");
    }
    return (int) Refusal.within("pid", pid, 0, 1, Integer.MAX_VALUE);
  }

  static Refusal refusal(GuestError error, int pid) {
    return switch (error.errno()) {
      case Errnos.ESRCH -> Refusal.notFound("process", Integer.toString(pid));
      case Errnos.EPIPE ->
          new Refusal(ErrorCode.STDIN_CLOSED, "the process " + pid + " takes no more input");
      case Errnos.ENOTTY -> Refusal.invalid("pid", "the process " + pid + " has no terminal");
      default -> Errnos.refusal(error, "reach the process", Integer.toString(pid));
    };
  }
}

package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.Account;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.GuestError;
import dev.portfire.channel.Jobs;
import dev.portfire.gate.Gate;
import dev.portfire.model.Bytes;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.store.StoredJson;
import dev.portfire.template.Traits;
import dev.portfire.tenant.Caller;
import dev.portfire.watch.Measures;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Starts processes in sandboxes, under their limits, their profile and any approval. */
record Launcher(Wards wards, Gate gate, SandboxOptions options) {
  private static final int LISTED_WORDS = 32;

  record Started(int pid, long outputBytes) {}

  /**
   * @param collected whether the daemon will hold its whole output
   */
  Started start(Client client, Use use, ProcessRequest request, boolean collected)
      throws IOException {
    SandboxRow row = use.row();
    List<String> words = request.words(row.blueprint().traits().shell());
    Bytes stdin =
        Fields.either("stdin", request.stdin(), request.stdinBase64()).orElse(Bytes.EMPTY);
    boolean background = Fields.isTrue(request.background());
    Limits ceilings = ceilings(client.caller(), row.tenant());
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
    Map<String, String> env = environment(use, login, pty != null, request.env());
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
      use.presence().newcomers().started(pid);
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

  Limits ceilings(Caller caller, String tenant) {
    return options.ceilings(wards.tenants().visible(caller, tenant).quota());
  }

  /** As a login does. A system's user may have no home. */
  private static String homeOrRoot(Use use, Login login) throws IOException {
    return login.name().equals(use.row().blueprint().traits().user())
            || SandboxFiles.isDirectory(use, login, login.directory())
        ? login.directory()
        : "/";
  }

  /** A snapshot may have renewed the channel in the meantime. */
  void approve(Client client, Use use, Record request) throws IOException {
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

  Map<String, String> environment(
      Use use, Login login, boolean hasTerminal, @Nullable Map<String, String> own) {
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
    if (hasTerminal) {
      env.put("TERM", "xterm-256color");
    }
    env.putAll(wards.variablesIn(use.row().envLocker()));
    env.putAll(Fields.variables(own));
    return traits.environment(
        use.passage()
            .measures()
            .hooks()
            .addTo(use.passage().variables(env), traits.config().env()));
  }

  static int launch(Use use, Jobs.Launch launch) throws IOException {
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

  static void feed(Use use, int pid, InputStream data, boolean close) throws IOException {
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
}

package dev.portfire.sandbox;

import dev.portfire.channel.GuestError;
import dev.portfire.channel.Jobs;
import dev.portfire.channel.Violation;
import dev.portfire.model.Chore;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.store.StoredJson;
import dev.portfire.tenant.Caller;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/** The processes in sandboxes. They belong to the guest, so no client's leaving ends one. */
public final class Processes {
  private static final int MAX_SIGNAL = 64;

  private final Uses uses;
  private final Launcher launcher;
  private final Placing placing;

  Processes(Uses uses, Launcher launcher, Placing placing) {
    this.launcher = launcher;
    this.placing = placing;
    this.uses = uses;
  }

  /** Waits for its end, unless it is in the background. */
  public ProcessResult exec(Client client, ProcessRequest request) {
    return exec(client, request, _ -> {});
  }

  /** This one is killed if its client hangs up. */
  public ProcessResult execUntilHangUp(Client client, ProcessRequest request) {
    var pid = new AtomicLong();
    try {
      return exec(client, request, pid::set);
    } catch (Refusal refusal) {
      if (pid.get() > 0 && client.hungUp().isDone()) {
        signal(
            new Client(client.caller(), client.memory(), new CompletableFuture<>()),
            new ProcessRequest.SignalRequest(request.id(), pid.get(), 9L));
      }
      throw refusal;
    }
  }

  private ProcessResult exec(Client client, ProcessRequest request, IntConsumer onStart) {
    boolean background = Fields.isTrue(request.background());
    return uses.run(
        client,
        request.id(),
        use -> {
          Launcher.Started started = launcher.start(client, use, request, !background);
          onStart.accept(started.pid());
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
              .receipt(() -> whole.statement(use.row(), request, placing.shown(use.row())))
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
        use -> follow(use, launcher.start(client, use, request, false).pid(), 0, 0, events));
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

  /** The most that a call may ask for a process, or for a cell. */
  public Limits ceilings(Caller caller, String tenant) {
    return launcher.ceilings(caller, tenant);
  }

  /** Returns once the process's pipe has taken it all. */
  public void write(Client client, ProcessRequest.StdinRequest request, InputStream data) {
    int pid = pidOf(request.pid());
    uses.run(
        client,
        request.id(),
        use -> {
          try {
            Launcher.feed(use, pid, data, Fields.isTrue(request.close()));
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

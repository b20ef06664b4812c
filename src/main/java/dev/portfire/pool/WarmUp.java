package dev.portfire.pool;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.Agent;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.Exit;
import dev.portfire.channel.GuestProcess;
import dev.portfire.channel.Jobs;
import dev.portfire.model.Patience;
import dev.portfire.model.Text;
import dev.portfire.template.Traits;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Runs commands as the template's user, in a guest that nobody has leased yet. */
record WarmUp(Agent agent, Traits traits, Patience patience) {
  private static final int MAX_COMPLAINT = 1000;

  /**
   * Brings what most programs use into the page cache, which clones share and no program pays for.
   */
  private static final String PRELOAD =
      """
      cat /usr/bin/{python3,bash,cat,ls,sleep} /usr/lib/x86_64-linux-gnu/lib{c,m,z,expat,tinfo}.so.? \
      /usr/lib/python3.*/{.,collections,importlib,json,re}/__pycache__/*.pyc >/dev/null\
      """;

  private record Outcome(Exit exit, String stderr) {
    void requireSuccess() throws IOException {
      if (exit.signal() != 0 || exit.code() != 0) {
        throw new IOException(
            "the template's warm-up ended with "
                + (exit.signal() == 0 ? "exit code " + exit.code() : "signal " + exit.signal())
                + ": "
                + Text.printable(stderr.strip(), MAX_COMPLAINT));
      }
    }
  }

  /** An image that lacks these files is none the worse for it. */
  void preload(boolean writable) throws IOException {
    if (writable) {
      job(List.of("bash", "-c", PRELOAD + "; python3 -c pass"));
    } else {
      process(List.of("bash", "-c", PRELOAD), false, List.of());
    }
  }

  /** The template's own. Whatever it starts ends with it. */
  void inRun(GuestProcess.Allowance allowance) throws IOException {
    if (!traits.warmUp().isEmpty()) {
      process(traits.warmUp(), false, List.of(allowance)).requireSuccess();
    }
  }

  /** The template's own. What it leaves running lives on in each sandbox. */
  void inSandbox() throws IOException {
    if (!traits.warmUp().isEmpty()) {
      job(traits.warmUp()).requireSuccess();
    }
  }

  /** A held process is killed where it waits, which exercises the agent at little cost. */
  void exerciseAgent(boolean writable) throws IOException {
    if (writable) {
      job(List.of("bash", "-lc", "sleep 0 && :"));
    } else {
      process(List.of("true"), true, List.of());
    }
  }

  /** With no label it is in no listing. */
  private Outcome job(List<String> command) throws IOException {
    int pid =
        agent
            .jobs()
            .start(
                new Jobs.Launch(
                    traits.account(),
                    command,
                    traits.environment(Map.of()),
                    0,
                    0,
                    Duration.ZERO,
                    MAX_COMPLAINT,
                    ""));
    var stderr = new StringBuilder();
    try (Jobs.Follower job = agent.jobs().follow(pid, 0, 0)) {
      for (Jobs.Piece piece; (piece = job.read()) != null; ) {
        if (piece.stderr() && stderr.length() < MAX_COMPLAINT) {
          stderr.append(UTF_8.decode(piece.data()));
        }
      }
      return new Outcome(job.end().exit(), stderr.toString());
    }
  }

  private Outcome process(List<String> command, boolean held, List<GuestProcess.Allowance> limits)
      throws IOException {
    GuestProcess process = agent.newProcess();
    process.spawn(traits.account(), command, traits.environment(Map.of()), held).await();
    for (GuestProcess.Allowance allowance : limits) {
      process.limit(allowance).await();
    }
    process.input(GuestProcess.Pipe.STDIN).end();
    GuestProcess.Output output = process.output(GuestProcess.Pipe.STDOUT, 0);
    GuestProcess.Output errors = process.output(GuestProcess.Pipe.STDERR, MAX_COMPLAINT);
    ChannelStream started = process.start(patience.boot(), Duration.ZERO);
    if (held) {
      process.kill();
    }
    Exit exit = Exit.of(started);
    var stderr = new StringBuilder();
    for (ByteBuffer data; (data = errors.read()) != null; ) {
      stderr.append(UTF_8.decode(data));
    }
    output.wasTruncated();
    process.release().await();
    return new Outcome(exit, stderr.toString());
  }
}

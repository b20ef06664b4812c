package dev.portfire.sandbox;

import dev.portfire.channel.Agent;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.Exit;
import dev.portfire.channel.GuestProcess;
import dev.portfire.channel.Silence;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.Shape;
import dev.portfire.model.Waits;
import dev.portfire.model.Watchdog;
import dev.portfire.watch.Measures;
import dev.portfire.watch.Watcher;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/** One process, from its start to the last of its output. */
public final class Execution {
  /** Where a process's output goes, and where its input comes from. */
  public interface Streams {
    /** Called before the start. It must not block. */
    void connectInput(ChannelStream stdin) throws IOException;

    /** Called from one thread per pipe. */
    void output(GuestProcess.Pipe pipe, ByteBuffer data);

    void truncated(GuestProcess.Pipe pipe);

    /** The guest has taken the start. */
    void started();
  }

  private final Agent agent;
  private final GuestProcess process;
  private final byte[] wakeMessage;
  private final Limits limits;
  private final Patience patience;
  private final Measures measures;
  private final Optional<Watcher> watcher;
  private volatile @Nullable Watchdog deadline;
  private Duration inGuest = Duration.ZERO;

  Execution(
      Agent agent,
      GuestProcess process,
      byte[] wakeMessage,
      Limits limits,
      Patience patience,
      Measures measures,
      Optional<Watcher> watcher) {
    this.measures = measures;
    this.watcher = watcher;
    this.agent = agent;
    this.process = process;
    this.wakeMessage = wakeMessage;
    this.limits = limits;
    this.patience = patience;
  }

  /**
   * Starts the process in one round trip, and waits for its end.
   *
   * @return empty when the guest took the start and then let the deadline pass in silence
   */
  public Optional<Exit> run(Streams streams) throws IOException {
    Duration timeout = Duration.ofMillis(limits.timeoutMs());
    List<Future<?>> readers = new ArrayList<>();
    long began = System.nanoTime();
    long sent;
    Exit exit;
    ChannelStream lastSample = null;
    try (var watchdog = agent.channel().within(timeout.plus(patience.grace()), "end the program")) {
      deadline = watchdog;
      List<ChannelStream> steps =
          new ArrayList<>(watcher.isPresent() ? watcher.get().attach(agent) : List.of());
      steps.add(agent.setClock(measures.clock(Instant.now())));
      GuestProcess.Output stdout = process.output(GuestProcess.Pipe.STDOUT, limits.outputBytes());
      GuestProcess.Output stderr = process.output(GuestProcess.Pipe.STDERR, limits.outputBytes());
      streams.connectInput(process.input(GuestProcess.Pipe.STDIN));
      ChannelStream start = process.start(timeout, Duration.ofMillis(limits.cpuMs()));
      try (var _ = agent.channel().within(patience.answer(), "take the start")) {
        if (watcher.isPresent()) {
          watcher.get().expectProcess();
          lastSample = process.lastSample();
        }
        sent = System.nanoTime();
        start.write(wakeMessage);
        start.end();
        for (ChannelStream step : steps) {
          step.await();
        }
      }
      streams.started();
      readers.add(Waits.start(() -> drain(stdout, GuestProcess.Pipe.STDOUT, streams)));
      readers.add(Waits.start(() -> drain(stderr, GuestProcess.Pipe.STDERR, streams)));
      try {
        exit = Exit.of(start).within(Duration.ofNanos(System.nanoTime() - began), Shape.of(limits));
      } catch (Silence silence) {
        inGuest = Duration.ofNanos(System.nanoTime() - sent);
        return Optional.empty();
      }
    }
    for (Future<?> reader : readers) {
      Waits.get(reader, patience.answer(), "the end of the output");
    }
    if (lastSample != null) {
      watcher.orElseThrow().afterProcess(agent, lastSample, patience.answer());
    }
    inGuest = Duration.ofNanos(Math.max(0, agent.channel().lastArrival() - sent));
    return Optional.of(exit);
  }

  /** From sending the start until the guest's last word on it. */
  public Duration inGuest() {
    return inGuest;
  }

  private static GuestProcess.Pipe drain(
      GuestProcess.Output output, GuestProcess.Pipe pipe, Streams streams) throws IOException {
    for (ByteBuffer data; (data = output.read()) != null; ) {
      streams.output(pipe, data);
    }
    if (output.wasTruncated()) {
      streams.truncated(pipe);
    }
    return pipe;
  }

  /** The host's own deadline stands still too. Whoever holds the program bounds how long. */
  void hold(boolean held) throws IOException {
    Watchdog watchdog = deadline;
    if (watchdog == null) {
      throw new IOException("the program has not started");
    }
    if (held) {
      watchdog.suspend();
    }
    boolean frozen = false;
    try (var _ =
        agent
            .channel()
            .within(patience.answer(), held ? "freeze the program" : "thaw the program")) {
      process.freeze(held).await();
      frozen = held;
    } finally {
      if (!frozen) {
        watchdog.resume();
      }
    }
  }

  /** Never blocks. A guest that does not obey within the grace loses its channel. */
  public void kill() {
    var _ = agent.channel().within(patience.grace(), "kill the program");
    var _ =
        Waits.start(
            () -> {
              process.kill().flush();
              return process;
            });
  }
}

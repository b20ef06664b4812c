package dev.portfire.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Bytes;
import dev.portfire.model.Deadline;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.pool.Guests;
import dev.portfire.pool.Pool;
import dev.portfire.sandbox.Execution;
import dev.portfire.sandbox.Program;
import dev.portfire.sandbox.Sandbox;
import dev.portfire.template.Catalogue;
import dev.portfire.template.Language;
import dev.portfire.template.Template;
import dev.portfire.vmm.Owner;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * What the benchmark holds the daemon against: the same VMM, jail and snapshot, driven directly.
 * There is no HTTP, key, queue, record, audit or score.
 */
public final class Floor implements Closeable {
  private static final Program PROGRAM =
      new Program(
          new Program.Source(Language.PYTHON, Bytes.utf8("print(1)")),
          List.of(),
          Map.of(),
          List.of());

  /** One VM's life. The result is there after the first two. */
  public record Times(Duration lease, Duration execute, Duration destroy) {}

  private final Undo parts;
  private final Limits limits;
  private final Patience patience;
  private final Pool pool;

  /** It finds the snapshot that a daemon with the same settings has left in their home. */
  public Floor(Settings settings, int poolSize) throws IOException {
    EngineOptions options = EngineOptions.of(settings);
    Path home = settings.home().create();
    limits = options.limits().defaults();
    patience = options.patience();
    try (var undo = new Undo()) {
      Owner owner = undo.own(new Owner(home));
      var guests =
          new Guests(
              undo.own(new Isolations(options, home, owner)).usual(),
              options.useSnapshots(),
              home,
              owner,
              limits,
              patience);
      Template template = new Catalogue(settings.app(), home, owner).base();
      pool = undo.own(new Pool(guests, template, limits, poolSize));
      pool.keepFilled(() -> {});
      awaitPool();
      parts = undo.handOver();
    }
  }

  public void awaitPool() throws IOException {
    var deadline = Deadline.in(patience.boot().multipliedBy(2));
    while (!pool.isReady() || pool.warm() < pool.size()) {
      if (deadline.hasPassed()) {
        throw new IOException("the floor's VMs do not start");
      }
      Waits.sleep(Duration.ofMillis(20));
    }
  }

  /** Runs {@code print(1)}. {@code onResult} is called before the VM is destroyed. */
  public Times run(Runnable onResult) throws IOException {
    var output = new Output();
    long began = System.nanoTime();
    long leased;
    long ended;
    try (var sandbox = new Sandbox(pool.leaseUnpaced(), patience)) {
      leased = System.nanoTime();
      if (sandbox.prepare(PROGRAM, limits).run(output).isEmpty() || !output.text().equals("1\n")) {
        throw new IOException("the floor's program printed " + Text.quote(output.text()));
      }
      ended = System.nanoTime();
      onResult.run();
    }
    return new Times(
        Duration.ofNanos(leased - began),
        Duration.ofNanos(ended - leased),
        Duration.ofNanos(System.nanoTime() - ended));
  }

  @Override
  public void close() {
    parts.close();
  }

  private static final class Output implements Execution.Streams {
    private final StringBuilder text = new StringBuilder();

    synchronized String text() {
      return text.toString();
    }

    @Override
    public void connectInput(ChannelStream stdin) throws IOException {
      stdin.end();
    }

    @Override
    public synchronized void output(GuestProcess.Pipe pipe, ByteBuffer data) {
      text.append(UTF_8.decode(data));
    }

    @Override
    public void truncated(GuestProcess.Pipe pipe) {}

    @Override
    public void started() {}
  }
}

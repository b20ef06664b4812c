package dev.portfire.sandbox;

import static java.util.Objects.requireNonNull;

import dev.portfire.channel.Account;
import dev.portfire.channel.Agent;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.GuestFiles;
import dev.portfire.channel.GuestProcess;
import dev.portfire.gate.Passage;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.pool.Guest;
import dev.portfire.pool.Start;
import dev.portfire.profile.Guard;
import dev.portfire.template.Toolchain;
import dev.portfire.template.Traits;
import dev.portfire.watch.Measures;
import dev.portfire.watch.Watcher;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A leased guest at work. Closing it destroys the VM. */
public final class Sandbox implements Closeable {
  private static final int FEW_FILES = 100;
  private static final int FEW_BYTES = 1 << 20;

  private final Guest guest;
  private final Agent agent;
  private final Traits traits;
  private final Patience patience;

  /** The one that must make way for the next. */
  private @Nullable GuestProcess present;

  /** The language of the parked interpreter, for as long as that waits. */
  private Optional<Toolchain> parked;

  private Measures measures = Measures.USUAL;
  private Optional<Watcher> watcher = Optional.empty();
  private boolean compilesNext;
  private boolean keepsParked;
  private volatile @Nullable Execution latest;

  public Sandbox(Guest guest, Patience patience) {
    this.guest = guest;
    this.agent = guest.agent();
    this.traits = guest.traits();
    this.patience = patience;
    parked = guest.parkedLanguage();
  }

  public Start start() {
    return guest.start();
  }

  public IOException explain(IOException failure) {
    return guest.explain(failure);
  }

  /** How long ago the guest last said anything. One that lives answers a sample each second. */
  public Duration silence() {
    return Duration.ofNanos(System.nanoTime() - agent.channel().lastArrival());
  }

  public boolean canBeWatched() {
    return agent.canGuard();
  }

  /** Before all else. A compiler, which comes first, is held to less than its program. */
  public void supervise(Measures laid, Optional<Watcher> watching, boolean hasCompiler) {
    measures = laid;
    watcher = watching;
    compilesNext = hasCompiler;
  }

  /** One that is parked has the default profile, and can take no other. */
  private Optional<byte[]> wakeMessage(Program program) {
    return parked
        .filter(_ -> measures.guard(traits.directory()).equals(Guard.USUAL))
        .flatMap(program::wakeMessage);
  }

  /** Lets a parked interpreter that can run this program wait until its compiler is done. */
  public void expect(Program program) {
    keepsParked = guest.resizesScratch() && wakeMessage(program).isPresent();
  }

  /**
   * Puts the files and limits in place, and runs none of the program. For Python with no files and
   * the default limits, the guest is not even spoken to.
   */
  public Execution prepare(Program program, Limits limits) throws IOException {
    Optional<byte[]> wake =
        wakeMessage(program)
            .filter(
                _ -> guest.resizesScratch() || limits.tmpMib() == guest.parkedAllowance().tmpMib());
    GuestProcess process = wake.isPresent() ? guest.parked() : agent.newProcess();
    List<GuestFiles.Upload> files =
        wake.isPresent() && !parked.orElseThrow().runsNode() ? program.files() : program.allFiles();
    var allowance = GuestProcess.Allowance.of(limits);
    try (var _ = agent.channel().within(limitFor(files), "take the program's files")) {
      List<ChannelStream> steps =
          new ArrayList<>(latest == null ? measures.hooks().install(agent) : List.of());
      if (present != null) {
        steps.add(present.release());
      }
      if (parked.isPresent() && wake.isEmpty() && !keepsParked) {
        steps.add(guest.parked().release());
      }
      if (wake.isPresent() || !keepsParked) {
        parked = Optional.empty();
      }
      present = process;
      if (wake.isEmpty()) {
        steps.add(
            process.spawn(
                program.entry() instanceof Program.Default start
                    ? new Account(traits.uid(), traits.gid(), start.image().startDirectory())
                    : traits.account(),
                program.commandLine(),
                traits.environment(program.variables()),
                true,
                compilesNext
                    ? measures.compilerGuard(traits.directory())
                    : measures.guard(traits.directory())));
      }
      if (!files.isEmpty()) {
        // The program's cgroup pays for the pages, but its limits must not throttle or kill the
        // writer.
        steps.add(process.limit(guest.wholeFor(allowance)));
        agent.files(traits.account()).write(files, process);
      }
      if (!steps.isEmpty() || !allowance.equals(guest.parkedAllowance())) {
        steps.add(process.limit(allowance));
      }
      for (ChannelStream step : steps) {
        step.await();
      }
    }
    guest.limitCpu(limits.cpuPercent());
    var execution =
        new Execution(
            agent, process, wake.orElse(new byte[0]), limits, patience, measures, watcher);
    compilesNext = false;
    latest = execution;
    return execution;
  }

  /** For one of several. It finds what there was before the first of them, and nothing since. */
  public Execution prepareAfresh(Program program, Limits limits) throws IOException {
    try (var _ = agent.channel().within(patience.answer(), "clear up after a process")) {
      if (present != null) {
        present.release().await();
        present = null;
      }
      agent.renewScratch().await();
    }
    return prepare(program, limits);
  }

  /** The first, with a way out through the gate for it and for all later ones. */
  public Execution prepare(Program program, Limits limits, Passage passage) throws IOException {
    Execution execution = prepare(program, limits);
    passage.connect(agent, held -> requireNonNull(latest).hold(held));
    return execution;
  }

  /** A run waits this long for a hung VM before it gets another. */
  private Duration limitFor(List<GuestFiles.Upload> files) {
    return files.size() <= FEW_FILES
            && files.stream().mapToLong(file -> file.content().length()).sum() <= FEW_BYTES
        ? patience.answer()
        : patience.transfer();
  }

  public Harvest collect(Globs patterns) throws IOException {
    try (var _ = agent.channel().within(patience.transfer(), "hand over the files")) {
      return Harvest.of(agent.files(traits.account()), patterns);
    }
  }

  @Override
  public void close() {
    guest.close();
  }
}

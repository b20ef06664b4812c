package dev.portfire.sandbox;

import dev.portfire.channel.Agent;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.GuestFiles;
import dev.portfire.channel.GuestProcess;
import dev.portfire.gate.Passage;
import dev.portfire.model.Limits;
import dev.portfire.model.Patience;
import dev.portfire.pool.Guest;
import dev.portfire.pool.Start;
import dev.portfire.template.Template;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** A leased guest at work. Closing it destroys the VM. */
public final class Sandbox implements Closeable {
  private static final int FEW_FILES = 100;
  private static final int FEW_BYTES = 1 << 20;

  private final Guest guest;
  private final Agent agent;
  private final Patience patience;

  public Sandbox(Guest guest, Patience patience) {
    this.guest = guest;
    this.agent = guest.agent();
    this.patience = patience;
  }

  public Start start() {
    return guest.start();
  }

  /**
   * Puts the files and limits in place, and runs none of the program. For Python with no files and
   * the default limits, the guest is not even spoken to.
   */
  public Execution prepare(Program program, Limits limits) throws IOException {
    Optional<byte[]> wake = program.wakeMessage();
    GuestProcess process = wake.isPresent() ? guest.parked() : agent.newProcess();
    List<GuestFiles.Upload> files = wake.isPresent() ? program.files() : program.allFiles();
    var allowance = GuestProcess.Allowance.of(limits);
    try (var _ = agent.channel().within(limitFor(files), "take the program's files")) {
      List<ChannelStream> steps = new ArrayList<>();
      if (wake.isEmpty()) {
        steps.add(guest.parked().release());
        steps.add(
            process.spawn(
                Template.USER,
                program.commandLine(),
                Template.environment(program.variables()),
                true));
      }
      if (!files.isEmpty()) {
        // The program's cgroup pays for the pages, but its limits must not throttle or kill the
        // writer.
        steps.add(process.limit(GuestProcess.Allowance.whole(guest.shape())));
        agent.files(Template.USER).write(files, process);
      }
      if (!steps.isEmpty() || !allowance.equals(guest.parkedAllowance())) {
        steps.add(process.limit(allowance));
      }
      for (ChannelStream step : steps) {
        step.await();
      }
    }
    guest.limitCpu(limits.cpuPercent());
    return new Execution(agent, process, wake.orElse(new byte[0]), limits, patience);
  }

  /** The same, with a way out through the gate. */
  public Execution prepare(Program program, Limits limits, Passage passage) throws IOException {
    Execution execution = prepare(program, limits);
    passage.connect(agent, execution::hold);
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
      return Harvest.of(agent.files(Template.USER), patterns);
    }
  }

  @Override
  public void close() {
    guest.close();
  }
}

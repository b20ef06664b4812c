package dev.portfire.watch;

import dev.portfire.channel.Agent;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.Sample;
import dev.portfire.model.Limit;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Samples one task each second, and has its anomalies answered.
 *
 * <p>Locks, in this order: {@code sampling}, the responder's monitor, the observer's monitor.
 */
public final class Watcher {
  private static final Logger LOG = Logger.getLogger(Watcher.class.getName());
  private static final Duration EVERY = Duration.ofSeconds(1);

  /** Enough for all that the guest's tables hold. */
  private static final int MAX_ROUNDS = 20;

  /**
   * A run or a sandbox.
   *
   * @param lasting whether it is a sandbox, which is judged a minute at a time
   * @param kill must not block
   * @param abandoned whether its owner has ended it
   * @param news gets what enters its trace
   */
  public record Task(
      String tenant,
      String id,
      String template,
      boolean lasting,
      long cpuPercent,
      Consumer<Anomaly> kill,
      BooleanSupplier abandoned,
      Consumer<Trace> news) {}

  /** What is known of it. */
  public record Findings(@Nullable Trace trace, @Nullable Anomaly anomaly) {
    public static final Findings NONE = new Findings(null, null);
  }

  private final Task task;
  private final Measures measures;
  private final Observer observer;
  private final Responder responder;
  private final ReentrantLock sampling = new ReentrantLock();
  private final CountDownLatch over = new CountDownLatch(1);
  private volatile @Nullable Agent agent;

  Watcher(Task task, Measures measures, Outside outside, Responder responder, Memory memory) {
    this.task = task;
    this.measures = measures;
    this.responder = responder;
    this.observer = new Observer(task, measures.trace(), outside, memory);
  }

  /**
   * Before any of its processes runs, and again on each new channel.
   *
   * @return what must succeed, and may be awaited together with what follows
   */
  public List<ChannelStream> attach(Agent guest) throws IOException {
    if (!guest.canGuard() || guest.equals(agent)) {
      return List.of();
    }
    agent = guest;
    responder.freezeIfItWas();
    ChannelStream begun = guest.observe(measures.trace(), !task.lasting());
    Thread.ofVirtual().name("watch").start(() -> follow(guest));
    return List.of(begun);
  }

  private void follow(Agent guest) {
    try {
      while (!over.await(EVERY.toMillis(), TimeUnit.MILLISECONDS) && guest.channel().isOpen()) {
        try {
          take(guest, null);
          judge(true);
        } catch (Refusal refusal) {
          LOG.warning("watching " + task.id() + ": " + Text.cause(refusal));
        }
      }
    } catch (IOException | InterruptedException e) {
      // Whoever owns the channel reports its end.
    }
  }

  /** One at a time, so that none is still on its way when the last has been taken. */
  private void take(Agent guest, @Nullable ChannelStream asked) throws IOException {
    sampling.lock();
    try {
      Sample sample = asked == null ? guest.sample() : Sample.of(asked);
      observer.absorb(sample);
      for (int round = 1; sample.hasMore() && round < MAX_ROUNDS; round++) {
        sample = guest.sample();
        observer.absorb(sample);
      }
    } finally {
      sampling.unlock();
    }
  }

  /** A score from blocked calls alone would pass for one that means something. */
  private boolean isBlind() {
    Agent guest = agent;
    return guest != null && guest.isContained();
  }

  private void judge(boolean underWay) {
    if (isBlind()) {
      return;
    }
    Observer.Judgement judgement = observer.judge();
    responder.rearm(observer.era());
    responder.respond(judgement.anomaly(), judgement.causes(), underWay, observer::trace);
  }

  /** Tells of a process that the host starts. */
  public void expectProcess() {
    observer.countStart();
  }

  /**
   * Takes the sample that was asked for at a process's start, and waits while the task is frozen.
   */
  public void afterProcess(Agent guest, ChannelStream lastSample, Duration limit)
      throws IOException {
    try (var _ = guest.channel().within(limit, "say what the program did")) {
      take(guest, lastSample);
    }
    try {
      responder.awaitThaw();
    } catch (InterruptedException e) {
      throw Waits.interrupted();
    }
  }

  /** Takes a sample now, if the guest gives one so soon. */
  public void refresh(Duration limit) {
    Agent guest = agent;
    try {
      if (guest != null && guest.channel().isOpen()) {
        Waits.get(
            Waits.start(
                () -> {
                  take(guest, null);
                  judge(true);
                  return guest;
                }),
            limit,
            "a sample");
      }
    } catch (IOException | Refusal silent) {
      // What is known stands.
    }
  }

  /** A sandbox's anomaly stays in sight after its minute is over. */
  public Findings findings() {
    if (isBlind()) {
      return Findings.NONE;
    }
    Anomaly present = observer.judge().anomaly();
    return new Findings(
        responder.evidence().orElse(observer.trace()),
        responder
            .last()
            .map(
                last ->
                    present.flagged() && last.response() != null
                        ? present.answered(last.response(), last.frozen())
                        : last)
            .orElse(present));
  }

  public boolean isFrozen() {
    return responder.isFrozen();
  }

  public boolean hasKilled() {
    return responder.hasKilled();
  }

  /** At the end of a run, with what it used. */
  public Findings finish(long cpuMs, long peakMemoryBytes, Set<Limit> limitsHit) {
    over.countDown();
    observer.settle(cpuMs, peakMemoryBytes, limitsHit);
    judge(false);
    responder.close();
    return findings();
  }

  /** It may be called again. */
  public void close() {
    over.countDown();
    responder.close();
    observer.close(!responder.hasKilled() && !isBlind());
  }
}

package dev.portfire.gate;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.channel.Agent;
import dev.portfire.channel.Channel;
import dev.portfire.channel.ChannelStream;
import dev.portfire.channel.Knock;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.watch.Measures;
import dev.portfire.watch.Statement;
import dev.portfire.watch.Watcher;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A passage under some terms. It sends each knock of the guest's to whatever answers that door. */
final class Crossing implements Passage {
  /** For what a program sent just before it ended. */
  private static final Duration LINGER = Duration.ofSeconds(2);

  private final Terms terms;
  private final Subject run;
  private final Journal journal;
  private final Waiting waiting;
  private final Resolver resolver;
  private final Meter meter;
  private final Turns turns = new Turns();
  private final Set<Sockets> dialled = ConcurrentHashMap.newKeySet();
  private @Nullable Keyring keyring;
  private @Nullable Channel channel;
  private volatile @Nullable Watcher watcher;
  private volatile boolean closed;

  Crossing(Terms terms, Subject run) {
    this.terms = terms;
    this.run = run;
    journal = new Journal(run, terms.gate().audit()::noteInTurn, terms.gate().tally());
    waiting = new Waiting(terms.gate().approvals(), run, journal, terms.mostWaiting());
    resolver = new Resolver(terms.egress(), journal);
    meter = new Meter(terms.egress(), terms.gate().tally());
  }

  @Override
  public void approveRun(BooleanSupplier abandoned) {
    if (terms.toApprove() == null) {
      return;
    }
    try (var pause = waiting.pause()) {
      pause.ask(Approval.ApprovalKind.RUN, run.runId(), terms.toApprove(), abandoned);
    } catch (IOException e) {
      if (!abandoned.getAsBoolean()) {
        journal.denied(run.runId(), new Denied(Denial.Kind.APPROVAL, Text.cause(e)));
        throw new Refusal(ErrorCode.APPROVAL_DENIED, "the run did not start: " + Text.cause(e));
      }
    }
  }

  private Keyring keyring() {
    if (keyring == null) {
      keyring = new Keyring(terms.secrets(), terms.gate().sources()::valueOf, run.lineage());
      journal.hide(keyring.known());
      if (!terms.secrets().isEmpty()) {
        terms
            .gate()
            .audit()
            .note(
                run.event(
                    "gate.secrets",
                    "ok",
                    Map.of(
                        "secrets",
                        terms.secrets().stream().map(Secret::name).collect(joining(" ")))));
      }
    }
    return keyring;
  }

  @Override
  public Map<String, String> variables(Map<String, String> requested) {
    Map<String, String> variables = new LinkedHashMap<>(requested);
    keyring().addTo(variables);
    try {
      terms.trust().addTo(variables);
    } catch (IOException e) {
      throw new Refusal(
          ErrorCode.SECRET_UNAVAILABLE, "the gate's authority cannot be read: " + Text.cause(e), e);
    }
    return variables;
  }

  @Override
  public void connect(Agent agent, Hold hold) throws IOException {
    Services gate = terms.gate();
    var parts =
        new Parts(
            terms.egress(),
            journal,
            meter,
            terms.reach().dialer(),
            gate.authority(),
            keyring(),
            waiting,
            turns,
            gate.options().patience());
    var toolbox = new Toolbox(gate, run, terms.reach(), terms.tools(), parts);
    waiting.holdWith(hold);
    channel = agent.channel();
    channel.onKnock(knock -> answer(knock, parts, toolbox));
    if (terms.egress().isOpen()) {
      try (var _ = channel.within(parts.patience().answer(), "open the network")) {
        List<ChannelStream> steps = new ArrayList<>(terms.trust().install(agent));
        steps.add(
            agent.openNetwork(
                agent.isContained() ? terms.egress().ports() : terms.egress().loopback()));
        for (ChannelStream step : steps) {
          step.await();
        }
      }
    }
  }

  /**
   * A denial is noted before the program can learn of it, so it is never missing from the result.
   */
  private void answer(Knock knock, Parts parts, Toolbox toolbox) {
    Destination to = resolver.destination(knock.address(), knock.port());
    var sockets = new Sockets();
    dialled.add(sockets);
    try (sockets) {
      if (closed) {
        return;
      }
      switch (knock.door()) {
        case DNS -> knock.stream().answer(resolver.answer(knock.query().array()));
        case UDP ->
            throw new Denied(Denial.Kind.CONNECT, "only TCP leaves a guest, and this was UDP");
        case TOOLS -> toolbox.serve(knock.stream(), sockets);
        case TCP -> new Connection(parts, to, knock.stream(), sockets).serve();
      }
    } catch (Denied denied) {
      if (!closed) {
        journal.denied(to.toString(), denied);
      }
    } catch (IOException oneSideLeft) {
      // The other is told by a reset.
    } catch (RuntimeException e) {
      journal.denied(
          to.toString(), new Denied(Denial.Kind.UNREACHABLE, Refusal.from(e).getMessage()));
    } finally {
      dialled.remove(sockets);
    }
  }

  @Override
  public Measures measures() {
    return terms.measures();
  }

  @Override
  public Optional<Watcher> watch(Watcher.Task task) {
    if (watcher == null) {
      watcher =
          terms
              .gate()
              .watchers()
              .open(
                  task,
                  measures(),
                  new Lookout(terms.gate(), run, journal, resolver, meter, waiting));
    }
    return Optional.ofNullable(watcher);
  }

  @Override
  public Optional<JsonNode> receipt(Supplier<Statement> statement) {
    return measures().receipt()
        ? Optional.of(
            terms
                .gate()
                .watchers()
                .receipts()
                .sign(statement.get().inputAsJson("policy", GateJson.tree(terms.sources()))))
        : Optional.empty();
  }

  @Override
  public Mask mask() {
    return keyring().known();
  }

  @Override
  public Denial.Listing denials() {
    return journal.denials();
  }

  @Override
  public Denial.Listing finish() throws IOException {
    waiting.end();
    if (channel != null) {
      channel.awaitKnocks(LINGER.multipliedBy(terms.gate().options().patience().factor()));
    }
    close();
    return journal.denials();
  }

  @Override
  public void close() {
    closed = true;
    Optional.ofNullable(watcher).ifPresent(Watcher::close);
    turns.end();
    waiting.end();
    dialled.forEach(Sockets::close);
    journal.close();
  }
}

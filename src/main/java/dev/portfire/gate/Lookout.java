package dev.portfire.gate;

import dev.portfire.model.Refusal;
import dev.portfire.watch.Anomaly;
import dev.portfire.watch.Outside;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Map;

/**
 * The gate, as one task's watcher sees it. A freeze is an approval that the task did not ask for.
 */
record Lookout(
    Services gate, Subject task, Journal journal, Resolver resolver, Meter meter, Waiting waiting)
    implements Outside {

  @Override
  public String tidy(String text) {
    return journal.tidy(text);
  }

  @Override
  public String nameOf(InetAddress address, int port) {
    return resolver.destination(address, port).toString();
  }

  @Override
  public void blockedCall(String call, String reason, long times) {
    journal.blocked(new Denial(Denial.Kind.SYSCALL, call, reason), times);
  }

  @Override
  public void blockedPath(String path, String reason, long times) {
    journal.blocked(new Denial(Denial.Kind.PATH, tidy(path), reason), times);
  }

  @Override
  public void note(String action, String outcome, Map<String, String> detail) {
    gate.audit().noteInTurn(task.event(action, outcome, detail));
  }

  @Override
  public Traffic traffic() {
    return journal.takeTraffic(meter.takeSent());
  }

  @Override
  public void alert(Anomaly anomaly) {
    gate.webhooks()
        .alert(
            task,
            Map.of(
                "tenant",
                task.tenant(),
                "key_id",
                task.keyId(),
                "run_id",
                task.runId(),
                "anomaly",
                anomaly));
  }

  @Override
  public Freeze freeze() throws IOException {
    Waiting.Pause pause = waiting.pause();
    return (anomaly, evidence, abandoned) -> {
      try {
        pause.ask(
            Approval.ApprovalKind.ANOMALY,
            anomaly.reasons().getFirst(),
            GateJson.tree(evidence),
            abandoned);
      } catch (IOException | Refusal notReleased) {
        return false;
      }
      pause.close();
      return true;
    };
  }
}

package dev.portfire.api;

import dev.portfire.run.Run;
import dev.portfire.run.RunRequest;
import dev.portfire.run.Runs;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import java.util.function.Consumer;

/** A run as the call that submitted it sees it. It does not hold on to the request. */
record Submission(Run run, boolean async, boolean keyed) {
  static Submission of(
      Runs runs,
      Caller caller,
      RunRequest request,
      Runs.Envelope envelope,
      ByteBudget.Share memory) {
    return new Submission(
        runs.submit(caller, request, envelope, memory),
        request.inBackground(),
        envelope.idempotencyKey() != null);
  }

  /** Waits for the program's start. Without an idempotency key, the run ends with its client. */
  Run started(Consumer<Runnable> onHangUp) throws InterruptedException {
    if (!keyed) {
      onHangUp.accept(run::cancel);
    }
    run.awaitStart();
    return run;
  }
}

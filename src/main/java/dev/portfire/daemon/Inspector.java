package dev.portfire.daemon;

import dev.portfire.api.Inspections;
import dev.portfire.audit.Checkpoints;
import dev.portfire.audit.Verification;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Finding;
import dev.portfire.model.Levels;
import dev.portfire.model.Refusal;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.store.Store;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Inspections read much of the disk, so one is made at a time. */
final class Inspector implements Inspections {
  private interface Work<T> {
    T carryOut() throws IOException;
  }

  private final Settings settings;
  private final Store store;
  private final Levels levels;
  private final Supplier<Optional<String>> obstacle;
  private final Optional<Membership> membership;
  private final Semaphore forHost = new Semaphore(1);
  private final Semaphore forAudit = new Semaphore(1);

  /**
   * @param obstacle why the daemon is not ready, if it is not
   */
  Inspector(
      Settings settings,
      Store store,
      Levels levels,
      Supplier<Optional<String>> obstacle,
      Optional<Membership> membership) {
    this.membership = membership;
    this.settings = settings;
    this.store = store;
    this.levels = levels;
    this.obstacle = obstacle;
  }

  @Override
  public Finding.Checkup checkHost(Caller caller) {
    return inTurn(
        caller,
        forHost,
        () -> {
          List<Finding> findings = new ArrayList<>(Doctor.ofHost());
          findings.addAll(Doctor.ofInstallation(settings));
          membership.map(Membership::checkBucket).ifPresent(findings::add);
          Doctor.addLevels(findings, levels.obstacles(), Map.of());
          findings.add(
              obstacle
                  .get()
                  .map(
                      why ->
                          new Finding(
                              "daemon",
                              Finding.Grade.FAIL,
                              "not ready: " + why,
                              "see its log: journalctl -u portfire"))
                  .orElseGet(() -> Doctor.ofReadyDaemon(levels.usual().word())));
          return new Finding.Checkup(findings);
        });
  }

  @Override
  public Verification verifyAudit(Caller caller) {
    Checkpoints files = settings.home().checkpoints();
    return inTurn(
        caller,
        forAudit,
        () ->
            Verification.of(
                store,
                files,
                true,
                files.publicKeyFile(),
                List.of(),
                Instant.now().minus(settings.auditRetention())));
  }

  private static <T> T inTurn(Caller caller, Semaphore turn, Work<T> work) {
    caller.require(Scope.ADMIN);
    try (var held = new Undo()) {
      if (!turn.tryAcquire(10, TimeUnit.SECONDS)) {
        throw new Refusal(ErrorCode.NO_ROOM, "the same check is under way for another call");
      }
      held.own(turn::release);
      return work.carryOut();
    } catch (IOException | SetupException e) {
      throw new Refusal(ErrorCode.STORAGE_UNAVAILABLE, "cannot check: " + Text.cause(e), e);
    } catch (InterruptedException e) {
      throw new Refusal(ErrorCode.NOT_STARTED, "the daemon is stopping", e);
    }
  }
}

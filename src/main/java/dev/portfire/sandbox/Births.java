package dev.portfire.sandbox;

import dev.portfire.gate.Permit;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Timing;
import dev.portfire.model.Undo;
import dev.portfire.storage.Locker;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Keys;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Makes new sandboxes: all that one call asks for, or none. */
final class Births {
  /** So many copies are loaded at a time. */
  private static final int AT_ONCE = Math.max(2, Runtime.getRuntime().availableProcessors() / 2);

  /** What they are to be. */
  record Draft(
      String tenant,
      Map<String, String> metadata,
      Blueprint blueprint,
      Lifespan lifespan,
      Map<String, String> env,
      Map<String, String> detail) {}

  /** Is asked once there is room for all of them. */
  interface Source {
    /** Null for a clean template. The undo is closed when they have started. */
    Saved.@Nullable Origin take(Undo afterwards, Timing timing);
  }

  private final Wards wards;
  private final Lives lives;
  private final Presences presences;
  private final Transitions transitions;
  private final Volumes volumes;
  private final Keys keys;

  Births(
      Wards wards,
      Lives lives,
      Presences presences,
      Transitions transitions,
      Volumes volumes,
      Keys keys) {
    this.wards = wards;
    this.lives = lives;
    this.presences = presences;
    this.transitions = transitions;
    this.volumes = volumes;
    this.keys = keys;
  }

  List<SandboxRow> bear(Caller caller, Draft draft, int count, Source source) {
    wards.requireHostDisk().run();
    wards
        .registry()
        .requireDisk(draft.tenant(), count * (draft.blueprint().limits().diskMib() << 20));
    var timing = new Timing();
    try (var always = new Undo();
        var undo = new Undo()) {
      List<Life> young = new ArrayList<>();
      for (int i = 0; i < count; i++) {
        young.add(conceive(caller, draft, always, undo));
      }
      keys.callerOf(caller.keyId()); // a revocation that came just now would have missed these
      Permit permit = presences.permit(young.getFirst().row());
      List<Undo> rooms =
          young.stream()
              .map(life -> always.own(presences.reserve(life.row(), permit, false)))
              .toList();
      Saved.Origin origin = source.take(always, timing);
      List<Presence> started =
          startAll(
              count,
              index ->
                  presences.start(
                      young.get(index).row(), permit, origin, rooms.get(index), timing, () -> {}),
              undo);
      long now = wards.clock().millis();
      List<SandboxRow> drafts =
          IntStream.range(0, count)
              .mapToObj(
                  index ->
                      young
                          .get(index)
                          .row()
                          .in(
                              Phase.running(
                                  started.get(index), now, now + draft.lifespan().ttlMs())))
              .toList();
      Map<String, String> detail = timing.detail();
      detail.putAll(draft.detail());
      List<SandboxRow> rows =
          wards
              .registry()
              .save(drafts, row -> row.event(caller.keyId(), "sandbox.created", detail));
      undo.keep(rows);
      for (int i = 0; i < count; i++) {
        young.get(i).become(rows.get(i), started.get(i));
        rows.get(i).lockers().forEach(wards.lockers()::fasten);
      }
      young.forEach(transitions::reachIfAble);
      return rows;
    } catch (IOException e) {
      throw Wards.failure("store the sandbox's variables", e);
    }
  }

  /** It is known, and so is found by a halt, before it has a VM. Its turn is held until the end. */
  private Life conceive(Caller caller, Draft draft, Undo always, Undo undo) throws IOException {
    Locker env = draft.env().isEmpty() ? null : wards.lockers().make(undo);
    if (env != null) {
      Wards.putVariables(env, draft.env());
      env.sync();
    }
    long now = wards.clock().millis();
    Life life =
        lives.add(
            new SandboxRow(
                Ids.next(),
                draft.tenant(),
                caller.keyId(),
                now,
                draft.metadata(),
                draft.blueprint(),
                draft.lifespan(),
                env == null ? null : env.id(),
                Ids.next() + Ids.next(),
                Phase.unborn(now),
                0));
    always.own(life.turn());
    always.own(() -> lives.rest(life));
    lives.activate(life);
    volumes.claims().take(life.row());
    undo.own(() -> volumes.claims().release(life.row()));
    undo.own(() -> wards.custody().endWriting(life.row(), false));
    return life;
  }

  private static List<Presence> startAll(
      int count, java.util.function.IntFunction<Presence> start, Undo undo) {
    if (count == 1) {
      return List.of(undo.own(start.apply(0)));
    }
    List<CompletableFuture<Presence>> starts;
    try (ExecutorService threads =
        Executors.newFixedThreadPool(AT_ONCE, Thread.ofVirtual().factory())) {
      starts =
          IntStream.range(0, count)
              .mapToObj(index -> CompletableFuture.supplyAsync(() -> start.apply(index), threads))
              .toList();
    }
    List<Presence> started =
        starts.stream()
            .filter(each -> !each.isCompletedExceptionally())
            .map(each -> undo.own(each.resultNow()))
            .toList();
    starts.stream()
        .filter(CompletableFuture::isCompletedExceptionally)
        .findFirst()
        .ifPresent(
            failed -> {
              throw Refusal.from(failed.exceptionNow());
            });
    return started;
  }
}

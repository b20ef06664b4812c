package dev.portfire.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.portfire.Fixture;
import dev.portfire.OnBothDatabases;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a tenant can pile up without a VM. */
@OnBothDatabases
class BoundsTest {
  @org.junit.jupiter.params.Parameter Fixture.Database kind;

  private static SandboxRow dead(String tenant, int at) {
    return new SandboxRow(
        tenant + at, tenant, "key", at, Map.of(), null, null, null, "", Phase.unborn(at), 0);
  }

  @Test
  void onlyATenantsNewestDeadAreKept(@TempDir Path home) throws IOException {
    try (var core = new Fixture(home, kind)) {
      core.tenant("{'name': 'a'}");
      core.tenant("{'name': 'b'}");
      var registry = new Registry(core.store, core.audit, core.tenants);
      List<SandboxRow> rows = new ArrayList<>(List.of(dead("b", 0)));
      IntStream.rangeClosed(1, 1001).forEach(at -> rows.add(dead("a", at)));
      registry.save(rows, row -> row.event("key", "sandbox.ended", Map.of()));
      assertThat(List.of("b0", "a1", "a2", "a1001"))
          .filteredOn(id -> registry.find(id).isPresent())
          .containsExactly("b0", "a2", "a1001");
    }
  }

  @Test
  void aKillWaitsForOneQueuedCallAtMost() {
    var life = new Life(dead("a", 0));
    List<String> order = new CopyOnWriteArrayList<>();
    try (var _ = life.turn()) {
      for (String name : List.of("first", "second", "third", "kill")) {
        Supplier<Undo> turn = name.equals("kill") ? life::nextTurn : life::turn;
        Thread caller =
            Thread.ofPlatform()
                .start(
                    () -> {
                      try (var _ = turn.get()) {
                        order.add(name);
                      }
                    });
        await().until(() -> caller.getState() == Thread.State.TIMED_WAITING);
      }
    }
    await().until(() -> order.size() == 4);
    assertThat(order).containsExactly("kill", "first", "second", "third");
  }
}

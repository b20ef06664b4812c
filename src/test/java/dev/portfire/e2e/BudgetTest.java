package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("emulated")
class BudgetTest {
  @Test
  void pastTheBudgetOnlyWhatIsTaggedOrInUseStays() {
    try (Server server = Server.seeded().set("TEMPLATES_BUDGET_MIB", "1").start().awaitReady()) {
      var building = new Building(server.api);
      String dockerfile = "FROM scratch\nCOPY <<END /version\n%d\nEND\n";
      String first = building.build(Building.of("tiny", dockerfile.formatted(1))).digest();
      Box box = Box.make(server.api, "'template': 'tiny'");
      String second = building.build(Building.of("tiny", dockerfile.formatted(2))).digest();
      String cached = "find " + server.home + "/layers -type f";
      Host.eventually().until(() -> Host.sh(cached).isEmpty());
      assertThat(digests(server)).containsExactly(second, first);
      assertThat(box.read("/version")).isEqualTo("1\n");

      box.ask("DELETE", "");
      server.api.ask("POST /v1/templates/tiny/tags", "{'tag': 'kept'}");
      Host.eventually().until(() -> digests(server).equals(List.of(second)));
    }
  }

  private static List<String> digests(Server server) {
    return server.api.get("/v1/templates?name=tiny").findValuesAsText("digest");
  }
}

package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.cli.Probe;
import dev.portfire.model.Limit;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The probes of {@code portfire selftest}. */
@Tag("vm")
@Tag("level")
class ContainmentTest extends SharedServer {
  @Test
  void everyGuardHolds() {
    JsonNode report =
        Api.parse(
            Shell.run(
                    Map.of(
                        "PORTFIRE_URL",
                        api.url(),
                        "PORTFIRE_KEY",
                        api.newKey(api.newTenant(""), "run").key()),
                    "",
                    Host.variable("TEST_LAUNCHER"),
                    "selftest",
                    "--json")
                .succeeded());
    assertThat(report.get("isolation").asText()).isEqualTo(Host.ISOLATION);
    assertThat(
            report
                .get("findings")
                .valueStream()
                .filter(finding -> finding.get("verdict").asText().equals("ok"))
                .map(finding -> finding.get("check").asText()))
        .containsAll(Probe.all().stream().map(Probe::name).toList())
        .containsAll(Arrays.stream(Limit.values()).map(Limit::word).toList());
  }
}

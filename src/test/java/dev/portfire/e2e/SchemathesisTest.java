package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Generated requests, right and wrong: none may get a 5xx, or a reply that the document does not
 * describe.
 */
@Tag("long")
class SchemathesisTest {
  private static final String OPERATORS = "^/v1/(tenants|grants|storage)";

  @TempDir Path directory;

  private void fuzz(Api api, String selection) {
    assertThat(
            new Clients(api, directory, Map.of())
                .run(
                    """
                    python3 -m schemathesis.cli run "$PORTFIRE_URL/q/openapi?format=json" -H "X-API-Key: $PORTFIRE_KEY" \
                    --checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance \
                    --max-examples 20 --seed 1 --request-timeout 180 --no-color \
                    """
                        + selection))
        .contains(" passed");
  }

  /** Whatever could dial is asked by a tenant that is granted no network. */
  @Test
  void theDocumentHolds() {
    try (Server server =
        Server.seeded().set("TEMPLATES_BUILD_ON_FIRST_USE", "false").start().awaitReady()) {
      String tenant = server.api.newTenant("'quota': {'vms': 2, 'requests_per_second': 100000}");
      fuzz(
          server.api.newKey(tenant, "run", "read", "audit", "gate", "approve", "templates"),
          "--exclude-path-regex '"
              + OPERATORS
              + "|^/v1/keys|^/v1/approvals/watch'"); // which waits for a minute
      fuzz(server.api, "--include-path-regex '" + OPERATORS + "|^/v1/keys'");
    }
  }
}

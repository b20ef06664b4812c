package dev.portfire.daemon;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.SetupException;
import dev.portfire.tenant.Load;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FleetOptionsTest {
  @TempDir Path directory;

  private Optional<FleetOptions> with(String name, String value) throws IOException {
    Path key =
        Files.writeString(directory.resolve("key"), "\uFEFF\r\n" + "Ab".repeat(32) + " \r\n");
    Map<String, String> variables =
        new HashMap<>(
            Map.of(
                "PORTFIRE_CONFIG",
                "/dev/null",
                "PORTFIRE_STORE_URL",
                "postgresql://me:hunter2@db.test/portfire",
                "PORTFIRE_S3_BUCKET",
                "s3://fleet/a/b/",
                "PORTFIRE_AWS_REGION",
                "EU-West-1",
                "PORTFIRE_FLEET_KEY_FILE",
                key.toString(),
                "PORTFIRE_FLEET_ADDRESS",
                "10.0.0.11"));
    variables.put("PORTFIRE_" + name, value);
    return FleetOptions.of(new Settings(variables, new Properties()));
  }

  @Test
  void aHostIsSingleUnlessItIsToldOtherwise() throws IOException {
    assertThat(
            FleetOptions.of(new Settings(Map.of("PORTFIRE_CONFIG", "/dev/null"), new Properties())))
        .isEmpty();
    FleetOptions options = with("FLEET_NAME", "Rack-1").orElseThrow();
    assertThat(
            List.of(
                options.database(),
                options.bucket(),
                options.member().name(),
                options.member().port()))
        .hasToString("[PostgreSQL at db.test/portfire, s3://fleet/a/b/, rack-1, 7412]");
    assertThat(with("FLEET_ADDRESS", "[fd00::11]").orElseThrow().member().host())
        .isEqualTo("fd00::11");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          S3_BUCKET      | ''                                     | also needs portfire.s3.bucket
          S3_BUCKET      | Not A Bucket                           | a bucket's name
          AWS_REGION     | ''                                     | it needs portfire.aws.region
          S3_ENDPOINT    | s3.test                                | like https://
          STORE_URL      | mysql://me:hunter2@db.test/a           | like postgresql://
          STORE_URL      | postgresql://me:hunter2%@db.test/a     | written as %25
          STORE_URL      | postgresql://me:hunter2@db.test:0/a    | like postgresql://
          STORE_URL      | postgresql://db.test/a?socketFactory=a | may only set
          STORE_URL      | postgresql://db.test/a?sslmode=on      | sslmode must be
          STORE_URL      | postgresql://db.test/a?sslrootcert=ca  | an absolute path
          FLEET_KEY_FILE | /dev/null                              | 64 hex digits
          FLEET_ADDRESS  | 0.0.0.0                                | as the others reach it
          FLEET_ADDRESS  | 10.0.0.11:65535                        | as the others reach it
          FLEET_LEASE_MS | 100                                    | from 3000
          """)
  void aMistakeIsNamedAndThePasswordIsNot(String name, String value, String complaint) {
    assertThatThrownBy(() -> with(name, value))
        .isInstanceOf(SetupException.class)
        .hasMessageContaining(complaint)
        .hasMessageNotContaining("hunter2");
  }

  @Test
  void aHostWeighsAsManyRunsAsItHasRoomForAndOne() {
    var run = new Load(1, 500, 0, 50);
    assertThat(
            Stream.of(
                    new Load(8, 2100, 0, 400),
                    new Load(8, 9000, 0, 100),
                    new Load(0, -100, 0, 0),
                    new Load(999, 1 << 20, 0, 99_900))
                .map(room -> Weigher.weightOf(room, run)))
        .containsExactly(5L, 3L, 1L, 256L);
  }
}

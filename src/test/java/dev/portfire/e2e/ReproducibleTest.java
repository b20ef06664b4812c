package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Deterministic runs, replays, receipts and calibration, through the command line. */
@Tag("emulated")
class ReproducibleTest extends Gated {
  private static final String RANDOM =
      """
      import os, random, time
      print(time.strftime('%F %H:%M'), random.random(), random.Random().random(), hash('a'), id(object()), flush=True)
      os.system('bash -c "echo \\\\$RANDOM"')
      """;

  /** A verifier that was written by others. */
  private static final String OUTSIDER =
      """
      import json, sys
      from cryptography.hazmat.primitives.serialization import load_pem_public_key
      from securesystemslib.dsse import Envelope
      from securesystemslib.signer import SSlibKey
      receipt = json.load(open(sys.argv[1]))['receipt']
      key = SSlibKey.from_crypto(load_pem_public_key(open(sys.argv[2], 'rb').read()), receipt['signatures'][0]['keyid'])
      envelope = Envelope.from_dict(receipt)
      envelope.verify([key], 1)
      print(json.loads(envelope.payload)['_type'])
      """;

  @TempDir Path directory;

  private Shell portfire(String arguments) {
    return Shell.run(
        Map.of("PORTFIRE_URL", client.url(), "PORTFIRE_KEY", client.key()),
        "",
        "bash",
        "-c",
        "cd "
            + directory
            + " && "
            + Shell.quote(Host.launcher())
            + " "
            + arguments
            + " </dev/null");
  }

  private Api.Request seeded(int seed) {
    return allowing(Api.python(RANDOM))
        .with("deterministic", Map.of("seed", seed, "time", "2031-02-03T05:05:00+01:00"));
  }

  @Test
  void aSeedGivesTheSameRunAndAReplayShowsWhatDoesNot() {
    Result first = client.run(seeded(1).with("store", true)).exited(0);
    assertThat(first.stdout()).startsWith("2031-02-03 04:05 0.13436424411240122 ");
    assertThat(portfire("replay " + first.text("id")).succeeded()).isEqualTo("no difference");
    List<String> other = List.of(client.output(seeded(2)).split("\\s"));
    assertThat(List.of(2, 3, 4, 6))
        .noneMatch(index -> other.get(index).equals(first.stdout().split("\\s", -1)[index]));

    Result loose =
        client.run(
            Api.bash("echo same; head -c 9 /dev/urandom | base64 | tee out")
                .collect("out")
                .with("store", true));
    Shell replay = portfire("replay " + loose.text("id"));
    assertThat(replay.status()).isEqualTo(1);
    assertThat(replay.stdout())
        .startsWith("stdout, line 2:\n- " + loose.stdout().substring(5))
        .endsWith("the file \"out\" differs\n");

    Box box = Box.make(client, "'deterministic': {'seed': 1}");
    assertThat(box.sh(Box.python(RANDOM))).matches("(?s)2030-01-01 00:0. 0.13436424411240122 .*");
    box.ask("DELETE", "");
  }

  @Test
  void aReceiptIsVerifiedByUsAndByOthers() throws IOException {
    Files.writeString(directory.resolve("main.py"), "print('é', 6 * 7)\n");
    Files.writeString(directory.resolve("printed"), "é 42\n");
    portfire("run --receipt --json main.py >result.json").succeeded();
    portfire("receipt-key >key.pem").succeeded();
    assertThat(
            portfire("verify --key key.pem result.json --check code=main.py --check stdout=printed")
                .succeeded())
        .endsWith("exited, with the isolation emulated");
    assertThat(
            portfire("verify --key key.pem result.json --check code=printed --check code=main.py")
                .status())
        .isEqualTo(1);
    Files.writeString(
        directory.resolve("changed.json"),
        client
            .run(
                Api.bash("cat b >a")
                    .file("a", "é 42\n")
                    .file("b", "other")
                    .collect("a")
                    .with("receipt", true))
            .json()
            .toString());
    String changed = "verify --key key.pem changed.json --check ";
    assertThat(portfire(changed + "files/a=printed").stderr()).contains("input: or output:");
    assertThat(portfire(changed + "input:files/a=printed").status()).isZero();
    assertThat(portfire(changed + "output:files/a=printed").status()).isEqualTo(1);
    String[] outsider = {
      "env", "-C", directory.toString(), "python3", "-c", OUTSIDER, "result.json", "key.pem"
    };
    Map<String, String> library = Map.of("PYTHONPATH", Host.variable("TEST_DSSE"));
    assertThat(Shell.run(library, "", outsider).succeeded())
        .isEqualTo("https://in-toto.io/Statement/v1");

    var result = (ObjectNode) Api.parse(Files.readString(directory.resolve("result.json")));
    Files.writeString(directory.resolve("result.json"), result.put("stdout", "é 43\n").toString());
    assertThat(portfire("verify --key key.pem result.json").stderr())
        .contains("not the one that its receipt is for");
    result
        .withObject("/receipt")
        .put("payload", result.at("/receipt/payload").asText().replaceFirst("ey", "fy"));
    Files.writeString(directory.resolve("result.json"), result.toString());
    assertThat(Shell.run(library, "", outsider).stderr()).contains("VerificationError");

    String stored =
        client.submit(
            Api.python("open('f', 'wb').write(b'\\xff')").collect("f").with("receipt", true));
    Box box = Box.make(client, "'receipt': true");
    for (JsonNode signed :
        List.of(client.await(stored).json(), box.exec("printf '\\xff'", "").json())) {
      Files.writeString(directory.resolve("result.json"), signed.toPrettyString());
      assertThat(portfire("verify --json --key key.pem result.json").succeeded())
          .contains("\"policy\"", "\"template\"");
    }
    box.ask("DELETE", "");
  }

  @Test
  void calibratedLimitsBecomeTheDefaultsOfThatLabel() {
    Map<String, String> label = Map.of("job", "a b=c");
    long peak =
        client
            .run(Api.python("x = b'x' * (40 << 20)").with("metadata", label))
            .usage("peak_memory_bytes");
    client
        .run(Api.bash("sleep 9").limit("timeout_ms", 100).with("metadata", label))
        .ended("timed_out");
    String calibrate = "calibrate --label 'job=a b=c' -t base --factor 2 ";
    Shell shown = portfire(calibrate + "--apply");
    assertThat(shown.stderr())
        .contains("only 2 runs", "1 of them ran into their timeout_ms", "nothing was applied");
    assertThat(shown.stdout())
        .containsPattern("memory_mib +2 .* " + 2 * Math.ceilDiv(peak, 1 << 20) + "\n");

    client.ask(
        "PUT /v1/limits", "{'template': 'base', 'label': 'job=a b=c', 'limits': {'processes': 7}}");
    portfire(calibrate + "--apply --force").succeeded();
    Api.Request larger = allowing(Api.python("x = b'x' * (140 << 20)")).limit("cpu_ms", 60_000);
    client.run(larger).exited(0);
    client.run(larger.with("metadata", label)).ended("out_of_memory");
    portfire(calibrate + "--reset").succeeded();
    assertThat(
            client
                .get("/v1/limits")
                .at("/defaults/0/limits")
                .valueStream()
                .filter(value -> !value.isNull())
                .map(JsonNode::asInt))
        .as("what was set by hand stays")
        .containsExactly(7);
  }
}

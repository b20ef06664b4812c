package dev.portfire.cli;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.portfire.model.Digests;
import dev.portfire.model.Disk;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.watch.Receipts;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.PublicKey;
import java.security.SignatureException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "verify",
    header = "Checks a receipt, with no daemon and no network.",
    description =
        "It exits with 1 if anything was changed. The key comes from: portfire receipt-key.")
final class VerifyCommand implements Callable<Integer> {
  private static final int MAX_BYTES = 512 << 20;

  @Parameters(
      paramLabel = "FILE",
      description = "A result with its receipt, or a receipt alone. - is stdin.")
  Path file = Path.of("");

  @Option(
      names = "--key",
      required = true,
      paramLabel = "FILE",
      description = "The host's public key, in PEM.")
  Path keyFile = Path.of("");

  @Option(
      names = "--check",
      paramLabel = "NAME=FILE",
      description = "Also that this is the file that it names so, such as code=main.py.")
  Map<String, Path> checks = new LinkedHashMap<>();

  @Option(names = "--json", description = "Prints the statement.")
  boolean json;

  @Command(name = "receipt-key", header = "Prints the public key that receipts are checked with.")
  static final class KeyCommand implements Callable<Integer> {
    @Override
    public Integer call() throws IOException {
      System.out.print(Workshop.find().call("GetReceiptKey", Map.of()).get("public_key"));
      return Output.finish();
    }
  }

  @Override
  public Integer call() throws IOException {
    PublicKey key;
    try {
      key = Receipts.publicKey(Documents.text(keyFile));
    } catch (GeneralSecurityException e) {
      throw new SetupException(keyFile + " is not an Ed25519 public key in PEM", e);
    }
    JsonNode statement;
    try {
      statement = Receipts.verify(read(), key);
      for (Map.Entry<String, Path> check : checks.entrySet()) {
        require(statement, check.getKey(), check.getValue());
      }
    } catch (GeneralSecurityException | JsonProcessingException e) {
      Main.say("not valid: " + Text.printable(Text.cause(e), 300));
      return 1;
    }
    JsonNode says = statement.path("predicate");
    System.out.println(
        json
            ? statement.toString()
            : Text.printable(
                "valid: %s, %s, with the isolation %s"
                    .formatted(
                        says.path("id").asText(),
                        says.path("status").asText(),
                        says.path("isolation").asText()),
                300));
    return Output.finish();
  }

  /** A key that is there twice could show a reader what was never checked. */
  private JsonNode read() throws IOException {
    JsonFactory strict =
        JsonFactory.builder()
            .streamReadConstraints(
                StreamReadConstraints.builder().maxStringLength(MAX_BYTES).build())
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .build();
    return JsonMapper.builder(strict)
        .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
        .build()
        .readTree(
            Disk.readText(file.toString().equals("-") ? Path.of("/dev/stdin") : file, MAX_BYTES));
  }

  private static void require(JsonNode statement, String name, Path content)
      throws IOException, SignatureException {
    String digest = Digests.of(content);
    if (Stream.of("/subject", "/predicate/inputs")
        .flatMap(list -> statement.at(list).valueStream())
        .noneMatch(
            each ->
                each.path("name").asText().equals(name)
                    && each.at("/digest/sha256").asText().equals(digest))) {
      throw new SignatureException(content + " is not its " + Text.quote(name));
    }
  }
}

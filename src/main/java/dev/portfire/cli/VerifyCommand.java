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
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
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
      description =
          "Also that this is the file that it names so, such as code=main.py. input:NAME and"
              + " output:NAME say which is meant.")
  List<String> checks = new ArrayList<>();

  @Option(names = "--json", description = "Prints the statement.")
  boolean json;

  @Command(name = "receipt-key", header = "Prints the public key that receipts are checked with.")
  static final class KeyCommand implements Callable<Integer> {
    @Mixin Output output = new Output();

    @Override
    public Integer call() throws IOException {
      Map<String, Object> key = Workshop.find().call("GetReceiptKey", Map.of());
      System.out.print(output.json ? Trees.line(key) + "\n" : key.get("public_key"));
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
    if (!checks.stream().allMatch(check -> check.matches("(?s)[^=]+=.+"))) {
      throw new SetupException("--check must be NAME=FILE");
    }
    JsonNode document;
    JsonNode statement;
    try {
      document = read();
      statement = Receipts.verify(document, key);
      for (String check : checks) {
        require(statement, check.split("=", 2)[0], Path.of(check.split("=", 2)[1]));
      }
    } catch (JsonProcessingException e) {
      Main.say(
          "not valid: it is not JSON with each key once"
              + (e.getLocation() == null ? "" : ", at line " + e.getLocation().getLineNr()));
      return 1;
    } catch (GeneralSecurityException e) {
      Main.say("not valid: " + Text.printable(Text.cause(e), 300));
      return 1;
    }
    JsonNode says = statement.path("predicate");
    System.out.println(
        json
            ? Text.spelledOut(statement.toString())
            : Text.printable(
                "%s: %s, %s, with the isolation %s"
                    .formatted(
                        document.has("receipt") ? "valid" : "a valid receipt, without its result",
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
    List<String> digests = new ArrayList<>();
    Map.of("output:", "/subject", "input:", "/predicate/inputs")
        .forEach(
            (prefix, list) ->
                statement
                    .at(list)
                    .valueStream()
                    .filter(
                        each ->
                            name.equals(each.path("name").asText())
                                || name.equals(prefix + each.path("name").asText()))
                    .forEach(each -> digests.add(each.at("/digest/sha256").asText())));
    if (digests.isEmpty()) {
      throw new SignatureException("it names no " + Text.quote(name));
    }
    if (Set.copyOf(digests).size() > 1) {
      throw new SetupException(
          "the run changed " + Text.quote(name) + ". Put input: or output: before the name");
    }
    if (!digests.getFirst().equals(Digests.of(content))) {
      throw new SignatureException(
          content
              + " is not its "
              + Text.quote(name)
              + (name.endsWith("code") ? ", which for bash is hashed with no BOM or CR" : ""));
    }
  }
}

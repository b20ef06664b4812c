package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.model.Disk;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.tenant.Tenants;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Where secrets' values come from. Each is read anew for each run, so a rotation takes hold at
 * once.
 */
final class Sources {
  private static final int MAX_BYTES = 16 << 10;

  /** Masking a shorter one would garble ordinary text, and give the value away. */
  private static final int MIN_LENGTH = 4;

  private static final Pattern IN_VAULT =
      Pattern.compile(
          "([\\w-][\\w.-]*)/([\\w@=+-][\\w.@=+-]*(?:/[\\w@=+-][\\w.@=+-]*){0,32})#(.+)");

  private final GateOptions options;
  private final Sealer sealer;

  /** The SDK is loaded at its first use. */
  private final Supplier<SecretsManager> aws;

  /** Vault is the operator's own, wherever it is. */
  private final Courier toVault;

  Sources(GateOptions options, Sealer sealer) {
    this.options = options;
    this.sealer = sealer;
    aws =
        com.google.common.base.Suppliers.memoize(
            () -> new SecretsManager(options.aws(), options.patience().answer()));
    var anywhere =
        new Addresses(
            Stream.of("0.0.0.0/0", "::/0").map(Addresses::parseGrant).toList(),
            _ -> false,
            _ -> false);
    toVault =
        new Courier(
            new Dialer(anywhere, options.detour(), options.authorities(), options.patience()),
            new Egress(
                List.of(Layer.ceiling("the operator", Grant.initial(Tenants.DEFAULT).network()))),
            new Turns(),
            false);
  }

  /** Tries the source, so that a mistake shows now. */
  Secret forStoring(Secret given) {
    String field =
        given.value() != null
            ? "value"
            : given.vault() != null
                ? "vault"
                : given.file() != null ? "file" : given.aws() != null ? "aws" : "credential";
    try {
      String value = tidy(given.value() != null ? given.value() : fetch(given), given);
      return given.value() == null ? given : given.with(sealer.seal(value, given.terms()));
    } catch (IOException e) {
      throw Refusal.invalid(field, Text.printable(Text.cause(e), 300));
    }
  }

  String valueOf(Secret stored) {
    try {
      return stored.value() != null
          ? sealer.open(stored.value(), stored.terms())
          : tidy(fetch(stored), stored);
    } catch (IOException e) {
      throw new Refusal(
          ErrorCode.SECRET_UNAVAILABLE,
          stored + " cannot be read: " + Text.printable(Text.cause(e), 300));
    }
  }

  /** Without the line's end that an editor or {@code echo} adds. */
  private static String tidy(String raw, Secret secret) throws IOException {
    String value = raw.replace("\uFEFF", "").strip();
    if (value.length() < MIN_LENGTH
        || value.getBytes(UTF_8).length > MAX_BYTES
        || value.indexOf(0) >= 0) {
      throw new IOException(
          "a value has from " + MIN_LENGTH + " to " + MAX_BYTES + " bytes, and no NUL");
    }
    if (!secret.inTheClear() && !value.matches("[ -~]*")) {
      throw new IOException("a value for a header must be one line of ASCII");
    }
    return value;
  }

  private String fetch(Secret secret) throws IOException {
    if (secret.vault() != null) {
      return fromVault(secret.vault());
    }
    if (secret.aws() != null) {
      return aws.get().read(secret.aws());
    }
    return Disk.readText(
        secret.file() != null
            ? file(secret.file())
            : credential(requireNonNull(secret.credential())),
        4 * MAX_BYTES);
  }

  /**
   * Links are followed, since that is how Kubernetes mounts a secret, but not out of the directory.
   */
  private Path file(String name) throws IOException {
    if (name.startsWith("/") && name.indexOf(0) < 0) {
      Path asked = Path.of(name).normalize();
      for (Path directory : options.secretDirectories()) {
        if (asked.startsWith(directory)
            && asked.toRealPath().startsWith(directory.toRealPath())
            && Files.isRegularFile(asked)) {
          return asked;
        }
      }
    }
    throw new IOException("it is no file under portfire.secrets.directories");
  }

  private Path credential(String name) throws IOException {
    if (options.credentials() == null) {
      throw new IOException(
          "the daemon has no systemd credentials. Give its unit a LoadCredential=");
    }
    if (!name.matches("\\w[\\w.@-]{0,254}")) {
      throw new IOException("that is not a credential's name");
    }
    return options.credentials().resolve(name);
  }

  private String fromVault(String reference) throws IOException {
    GateOptions.VaultAccess vault = options.vault();
    Matcher parts = IN_VAULT.matcher(reference);
    if (reference.length() > 512 || !parts.matches()) {
      throw new IOException("it must be like secret/path#field");
    }
    if (vault == null) {
      throw new IOException("portfire.vault.address is not set");
    }
    String token = vault.token().read().strip();
    if (!token.matches("[!-~]+")) {
      throw new IOException("Vault's token is not one word");
    }
    JsonNode value;
    try (var sockets = new Sockets()) {
      Url url = Url.parse(vault.address() + "/v1/" + parts.group(1) + "/data/" + parts.group(2));
      value =
          GateJson.parse(
                  toVault.send(
                      url,
                      Map.of("X-Vault-Token", token),
                      null,
                      options.patience().answer(),
                      sockets))
              .path("data")
              .path("data")
              .path(parts.group(3));
    } catch (Denied | Malformed e) {
      throw new IOException(
          "Vault: "
              + e.getMessage()
              + (Text.cause(e).endsWith(" 404")
                  ? ", so it has no such secret. The path is written without data/"
                  : ""),
          e);
    }
    if (!value.isTextual()) {
      throw new IOException("Vault has no text in that field");
    }
    return value.textValue();
  }
}

package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Credentials for registries. No password is ever an argument, which others could read. */
final class Logins {
  @Option(
      names = "--login",
      paramLabel = "USER@REGISTRY",
      description = "Signs in there, with the password on stdin.")
  @Nullable String login;

  @Option(
      names = "--auth-file",
      paramLabel = "FILE",
      description = "Sends the logins in a file like ~/.docker/config.json.")
  @Nullable Path file;

  List<Map<String, String>> read() throws IOException {
    List<Map<String, String>> all = new ArrayList<>();
    if (login != null) {
      int at = login.lastIndexOf('@');
      if (at < 1) {
        throw new SetupException("--login must be like me@registry.example.com, or me@docker.io");
      }
      all.add(
          of(
              login.substring(at + 1),
              login.substring(0, at),
              Documents.text(Path.of("-")).strip()));
    }
    if (file != null && Documents.read(file).get("auths") instanceof Map<?, ?> registries) {
      registries.forEach(
          (registry, entry) ->
              Trees.at(entry, "auth")
                  .ifPresent(pair -> all.add(decode(registry.toString(), pair.toString()))));
    }
    if (file != null && all.isEmpty()) {
      throw new SetupException(file + " has no login under auths. Credential helpers are not used");
    }
    return all;
  }

  private Map<String, String> decode(String registry, String encoded) {
    try {
      String[] pair = new String(Base64.getDecoder().decode(encoded), UTF_8).split(":", 2);
      return of(registry, pair[0], pair.length > 1 ? pair[1] : "");
    } catch (IllegalArgumentException e) {
      throw new SetupException(
          file + ": the login for " + Text.quote(registry) + " is not base64", e);
    }
  }

  private static Map<String, String> of(String registry, String user, String password) {
    return Map.of("registry", registry, "username", user, "password", password);
  }
}

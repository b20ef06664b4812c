package dev.portfire.build;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.io.ByteSource;
import dev.portfire.gate.Fetcher;
import dev.portfire.model.Text;
import java.io.IOException;
import java.net.URLEncoder;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One repository of an OCI or Docker registry. */
final class Registry implements Blobs {
  private static final String MANIFESTS =
      String.join(
          ", ",
          "application/vnd.oci.image.index.v1+json",
          "application/vnd.oci.image.manifest.v1+json",
          "application/vnd.docker.distribution.manifest.list.v2+json",
          "application/vnd.docker.distribution.manifest.v2+json");

  private final ImageName image;
  private final Fetcher fetcher;
  private final Downloads downloads;

  /** For Basic, or empty. */
  private final String login;

  private String scheme;
  private String authorization = "";

  Registry(
      ImageName image,
      List<BuildRequest.RegistryLogin> logins,
      Fetcher fetcher,
      Downloads downloads) {
    this.image = image;
    this.fetcher = fetcher;
    this.downloads = downloads;
    scheme = image.scheme();
    login =
        logins.stream()
            .filter(each -> image.fit(String.valueOf(each.registry())) >= 0)
            .sorted(Comparator.comparingInt(each -> -image.fit(String.valueOf(each.registry()))))
            .map(each -> (each.username() + ":" + each.password()).getBytes(UTF_8))
            .map(pair -> "Basic " + Base64.getEncoder().encodeToString(pair))
            .findFirst()
            .orElse("");
  }

  /** A tag stands for a manifest's digest too. */
  @Override
  public byte[] document(String digest, boolean isManifest) throws IOException {
    return downloads.persist(
        () -> ask((isManifest ? "manifests/" : "blobs/") + digest),
        response -> require(response, digest).body().readNBytes(Manifests.MAX_BYTES + 1));
  }

  @Override
  public ByteSource layer(String digest, long size) throws IOException {
    return downloads.persist(
        () -> ask("blobs/" + digest), response -> downloads.save(require(response, digest), size));
  }

  private Fetcher.Response require(Fetcher.Response response, String what) throws IOException {
    return switch (response.status()) {
      case 200 -> response;
      case 401, 403 ->
          throw new Downloads.Final(
              login.isEmpty()
                  ? "the registry wants credentials, or has no such repository"
                  : "the registry does not take the credentials, or has no such repository");
      case 404 -> throw new Downloads.Final("the registry has no " + Text.quote(what) + " there");
      default -> throw new Downloads.Final("the registry answered " + response.status());
    };
  }

  /** A token may run out at any time. */
  private Fetcher.Response ask(String path) throws IOException {
    Fetcher.Response response = send(path);
    if (response.status() != 401 || response.isFromElsewhere()) {
      return response;
    }
    response.close();
    List<String> challenges = response.headers("WWW-Authenticate");
    String bearer =
        challenges.stream().filter(each -> each.matches("(?i)bearer .*")).findFirst().orElse("");
    authorization = bearer.isEmpty() ? login : "Bearer " + token(bearer);
    return send(path);
  }

  private Fetcher.Response send(String path) throws IOException {
    String rest = "://" + image.host() + "/v2/" + image.repository() + "/" + path;
    Map<String, String> headers = headers(authorization);
    headers.put("Accept", path.startsWith("manifests/") ? MANIFESTS : "*/*");
    if (!scheme.isEmpty()) {
      return fetcher.get(scheme + rest, headers);
    }
    try {
      Fetcher.Response response = fetcher.get("https" + rest, headers);
      scheme = "https";
      return response;
    } catch (IOException secure) {
      if (!image.isLoopback()) {
        throw secure;
      }
      Fetcher.Response response = fetcher.get("http" + rest, headers);
      if (response.status() == 400) { // as a server of TLS answers plain HTTP
        response.close();
        throw secure;
      }
      scheme = "http";
      return response;
    }
  }

  private static Map<String, String> headers(String authorization) {
    return new HashMap<>(
        authorization.isEmpty() ? Map.of() : Map.of("Authorization", authorization));
  }

  private static String parameter(String challenge, String name) {
    Matcher found =
        Pattern.compile("(?i)[ ,]" + name + "=(?:\"([^\"]*+)\"|([^ ,]*+))").matcher(challenge);
    return !found.find() ? "" : found.group(found.group(1) != null ? 1 : 2);
  }

  private String token(String challenge) throws IOException {
    String realm = parameter(challenge, "realm");
    if (!realm.startsWith("https://") && !scheme.equals("http")) {
      throw new Downloads.Final("the registry's tokens are not served over HTTPS");
    }
    String url =
        realm
            + (realm.contains("?") ? "&" : "?")
            + "service="
            + URLEncoder.encode(parameter(challenge, "service"), UTF_8)
            + "&scope="
            + URLEncoder.encode("repository:" + image.repository() + ":pull", UTF_8);
    try (Fetcher.Response response = fetcher.get(url, headers(login))) {
      if (response.status() >= 500 || response.status() == 429) {
        throw new IOException("the registry's token server answered " + response.status());
      }
      JsonNode reply =
          Manifests.parse(require(response, "token").body().readNBytes(Manifests.MAX_BYTES + 1));
      String token = reply.path("token").asText(reply.path("access_token").asText(""));
      if (token.length() > 32 << 10 || !token.matches("[!-~]+")) {
        throw new Downloads.Final("the registry's token server gave no token");
      }
      return token;
    }
  }
}

package dev.portfire.build;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Text;
import java.io.IOException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Where an image is: [http://][HOST[:PORT]/]REPOSITORY[:TAG][@DIGEST].
 *
 * @param version its digest, else its tag
 */
record ImageName(String scheme, String registry, String repository, String version) {
  private static final String HUB = "docker.io";
  private static final Pattern FORM =
      Pattern.compile(
          "(?:(https?)://)?"
              + "(?:((?:localhost|[\\w-]++(?:\\.[\\w-]++)++|\\[[0-9a-fA-F:]++]|[\\w-]++(?=:))(?::\\d{1,5})?)/)?"
              + "([a-z0-9][a-z0-9._-]*+(?:/[a-z0-9][a-z0-9._-]*+)*+)"
              + "(?::(\\w[\\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?");

  static ImageName parse(String text) throws IOException {
    Matcher parts = FORM.matcher(text.replaceFirst("^docker://", ""));
    if (text.length() > 1000 || !parts.matches()) {
      throw new IOException(
          Text.quote(text)
              + " is not an image's name, like python:3.13-slim or"
              + " registry.example.com/team/app:1");
    }
    String registry = registryOf(requireNonNullElse(parts.group(2), HUB));
    return new ImageName(
        requireNonNullElse(parts.group(1), ""),
        registry,
        (registry.equals(HUB) && !parts.group(3).contains("/") ? "library/" : "") + parts.group(3),
        requireNonNullElse(parts.group(5), requireNonNullElse(parts.group(4), "latest")));
  }

  /** From any of the ways in which Docker's own files name one. */
  static String registryOf(String text) {
    String host = text.strip().toLowerCase(Locale.ROOT).replaceAll("^https?://|/.*", "");
    return host.matches("(index|registry-1)\\.docker\\.io") ? HUB : host;
  }

  /** How closely a login's REGISTRY[/NAMESPACE] names this image. Negative if it does not. */
  int fit(String scope) {
    String namespace =
        scope.strip().replaceFirst("(?i)^(https?://)?[^/]*(/v[12]/?$)?", "").replaceFirst("/$", "");
    return registryOf(scope).equals(registry)
            && ("/" + repository + "/").startsWith(namespace + "/")
        ? namespace.length()
        : -1;
  }

  String host() {
    return registry.equals(HUB) ? "registry-1.docker.io" : registry;
  }

  /** As in Docker, such a registry may speak plain HTTP without being asked to. */
  boolean isLoopback() {
    return registry.matches("(localhost|127(\\.\\d+){3}|\\[::1])(:\\d+)?");
  }

  @Override
  public String toString() {
    return registry + "/" + repository + (version.startsWith("sha256:") ? "@" : ":") + version;
  }
}

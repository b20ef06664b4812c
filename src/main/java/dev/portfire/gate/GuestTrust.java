package dev.portfire.gate;

import static java.util.Objects.requireNonNull;

import dev.portfire.channel.Agent;
import dev.portfire.channel.ChannelStream;
import dev.portfire.model.Bytes;
import dev.portfire.watch.Hooks;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Makes a guest's programs trust some more authorities, wherever each keeps its list. */
record GuestTrust(List<X509Certificate> authorities) {
  private static final String DIRECTORY = "/run/portfire";
  private static final String SYSTEM = "/etc/ssl/certs/ca-certificates.crt";
  private static final String ALL = DIRECTORY + "/ca-bundle.crt";
  private static final String ADDED = DIRECTORY + "/ca.crt";
  private static final String FOR_JAVA = DIRECTORY + "/cacerts";

  /** A request's own variables win, but for those that are lists. */
  void addTo(Map<String, String> variables) {
    if (!authorities.isEmpty()) {
      Stream.of(
              "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO")
          .forEach(name -> variables.putIfAbsent(name, ALL));
      variables.putIfAbsent("NODE_EXTRA_CA_CERTS", ADDED);
      variables.merge("PYTHONPATH", DIRECTORY, (own, ours) -> own + ":" + ours);
      variables.merge(
          "JAVA_TOOL_OPTIONS",
          "-Djavax.net.ssl.trustStore=" + FOR_JAVA,
          (own, ours) -> ours + " " + own);
    }
  }

  List<ChannelStream> install(Agent agent) throws IOException {
    if (authorities.isEmpty()) {
      return List.of();
    }
    try (InputStream hook = GuestTrust.class.getResourceAsStream("/runners/sitecustomize.py")) {
      Bytes pem = Bytes.utf8(Certificates.pem(authorities));
      var forJava = new ByteArrayOutputStream();
      Certificates.publicAnd(authorities).store(forJava, "changeit".toCharArray());
      return List.of(
          agent.shadow(ALL, SYSTEM, pem),
          agent.shadow(ADDED, "", pem),
          Hooks.keepUncached(agent, DIRECTORY),
          agent.shadow(FOR_JAVA, "", Bytes.wrap(forJava.toByteArray())),
          agent.shadow(
              DIRECTORY + "/sitecustomize.py",
              "",
              Bytes.wrap(requireNonNull(hook).readAllBytes())));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("a certificate that was read cannot be written", e);
    }
  }
}

package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("emulated")
class TlsTest {
  @Test
  void restGrpcAndTheCliUseItAndARenewalNeedsNoRestart() {
    try (Server server = Server.seeded()) {
      String in = "cd " + server.directory + "; ";
      String make =
          "openssl req -x509 -nodes -subj /CN=%1$s -addext subjectAltName=%2$s -keyout %1$s.key"
              + " -out %1$s.crt -newkey ";
      Host.sh(
          in
              + make.formatted("old", "IP:127.0.0.1")
              + "rsa:2048; "
              + make.formatted("new", "DNS:portfire.test")
              + "ec -pkeyopt ec_paramgen_curve:P-256; cp old.key key; (printf '\\xef\\xbb\\xbf';"
              + " sed 's/$/\\r"
              + "/' old.crt) >crt");
      server
          .set("TLS_CERTIFICATE", server.directory + "/crt")
          .set("TLS_KEY", server.directory + "/key")
          .start();
      int port = URI.create(server.api.url()).getPort();
      String key = "-H 'x-api-key: " + server.api.key() + "' ";
      String asOld =
          in + "curl -sS --noproxy '*' --cacert old.crt " + key + "https://127.0.0.1:" + port;
      assertThat(Host.sh(asOld + "/v1/runs -d '{\"code\": \"print(1)\"}'"))
          .contains("\"stdout\":\"1\\n\"");
      assertThat(Host.sh(asOld + "/q/metrics")).contains("portfire_tls_expiry_timestamp_seconds");
      assertThat(
              Host.sh(
                  in
                      + "grpcurl -cacert old.crt "
                      + key
                      + "127.0.0.1:"
                      + port
                      + " portfire.v1.Pool/GetPool"))
          .contains("emulated");
      assertThat(
              Host.attempt("curl -s --noproxy '*' http://127.0.0.1:" + port + "/q/health/live")
                  .status())
          .isNotZero();
      String remote =
          in
              + "export PORTFIRE_URL="
              + server.api.url()
              + " PORTFIRE_KEY="
              + server.api.key()
              + "; ";
      assertThat(Host.attempt(remote + server.command("tenants list")).stderr())
          .contains("certification path", "PORTFIRE_CA_FILE");
      assertThat(Host.sh(remote + "PORTFIRE_CA_FILE=old.crt " + server.command("tenants list")))
          .contains("default");

      Host.sh(in + "cp new.crt crt");
      Host.eventually().until(() -> server.log().contains("reloading the TLS certificate failed"));
      assertThat(Host.sh(asOld + "/v1/pool"))
          .as("half a renewal changes nothing")
          .contains("emulated");
      Host.sh(in + "cp new.key key");
      Host.eventually().until(() -> server.log().contains("was reloaded"));
      assertThat(Host.attempt(asOld + "/v1/pool").status()).isEqualTo(60);
      assertThat(
              Host.sh(
                  in
                      + "curl -sS --noproxy '*' --cacert new.crt --resolve portfire.test:%1$d:127.0.0.1 %2$s https://portfire.test:%1$d/v1/pool"
                          .formatted(port, key)))
          .contains("emulated");
      assertThat(server.portfire("run -c 'print(2)'").succeeded()).isEqualTo("2");
    }
  }
}

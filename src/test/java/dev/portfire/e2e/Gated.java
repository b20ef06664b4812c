package dev.portfire.e2e;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.portfire.model.Ids;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * For tests of the gate. Each has a tenant of its own, which is granted the sites and nothing else.
 */
abstract class Gated extends SharedServer {
  /**
   * Prints a response's status, and returns its body. It trusts only what the gate added, which is
   * quick to load.
   */
  private static final String PRELUDE =
      """
      import http.client, json, os, socket, ssl, sys, time
      def trust(): return ssl.create_default_context(cafile='/run/portfire/ca.crt')
      def connect(host, port, **more):
          if port == $HTTPS: return http.client.HTTPSConnection(host, port, context=trust(), **more)
          return http.client.HTTPConnection(host, port, **more)
      def ask(host, port, path, method='GET', body=None, headers={}, **more):
          try:
              connection = connect(host, port, **more)
              connection.request(method, path, body, headers)
              response = connection.getresponse()
              data = response.read()
              print(response.status, end=' ', flush=True)
              return data
          except socket.gaierror: print('unknown', end=' ')
          except (ConnectionError, ssl.SSLError, http.client.IncompleteRead): print('cut', end=' ')
      """;

  final Sites sites = Sites.shared();
  final String tenant = api.newTenant("");
  final Api client = api.newKey(tenant, "run", "read", "gate", "audit", "approve");

  /** For paths, so that a test finds its own requests among those that the sites have seen. */
  final String mark = Ids.next();

  Gated() {
    grant("");
  }

  final void grant(String more) {
    api.ask(
        "PUT /v1/grants/" + tenant,
        "{'network': {'allow': ['*:*']}, 'allow_private': ['127.0.0.1'], 'upstream_cas': [%s]%s}"
            .formatted(TextNode.valueOf(sites.authority), more));
  }

  final String fill(String text) {
    return sites.fill(text).replace("$MARK", mark);
  }

  final JsonNode json(String text) {
    return Api.parse(fill(text).replace('\'', '"'));
  }

  final JsonNode put(String path, String body) {
    return client.ask("PUT /v1/" + path, fill(body));
  }

  final Api.Request allowing(Api.Request request, String... rules) {
    request.limit("cpu_percent", 100);
    return rules.length == 0
        ? request
        : request.with("network", Map.of("allow", Stream.of(rules).map(this::fill).toList()));
  }

  final Api.Request program(String code, String... rules) {
    return allowing(Api.python(fill(PRELUDE + code)), rules);
  }

  /** Each as its kind, its target and its reason, with the names of the ports put back. */
  final List<String> denials(Result result) {
    return result
        .json()
        .required("denied")
        .valueStream()
        .map(
            denial ->
                denial.get("kind").asText()
                    + " "
                    + denial.get("target").asText()
                    + ": "
                    + denial.get("reason").asText())
        .map(
            line -> {
              String named = line.replace(mark, "$MARK").replace(" (connect failed)", "");
              for (String port : List.of("$HTTPS", "$HTTP", "$APP", "$COUNTER", "$CLOSED")) {
                named = named.replace(":" + fill(port), ":" + port);
              }
              return named;
            })
        .toList();
  }

  /** Waits for this many of the run's entries. */
  final List<JsonNode> logged(String run, String action, int count) {
    return Host.eventually()
        .until(
            () ->
                client
                    .get("/v1/audit?subject=" + run + "&action=" + action)
                    .get("entries")
                    .valueStream()
                    .toList(),
            entries -> entries.size() >= count);
  }
}

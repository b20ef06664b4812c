package dev.portfire.e2e;

import static dev.portfire.Fixture.json;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What a guest reaches with real clients, and what it does not. */
@Tag("vm")
@Tag("level")
class EgressTest extends Gated {
  @Test
  void theDefaultIsNothing() {
    Result result =
        client.run(
            program(
                """
                ask('api.test', $HTTP, '/hello')
                print(socket.socket().connect_ex(('127.0.0.1', $HTTP)) != 0, [name for _, name in socket.if_nameindex()])
                """));
    assertThat(result.exited(0).stdout()).isEqualTo("unknown True ['lo']\n");
    assertThat(denials(result)).containsExactly("dns api.test: no network is allowed");
  }

  @Test
  void unmodifiedClientsWorkWhileTheGateEndsTheirTls() {
    Result result =
        client.run(
            allowing(
                    Api.bash(
                        fill(
                            """
                            set -e
                            site=https://api.test:$HTTPS
                            env | grep -ci proxy || true
                            curl -sS $site/hello
                            git clone -q $site/repository.git && cat repository/file
                            pip install -q --disable-pip-version-check --index-url $site/simple/ greeting
                            python3 -c "
                            import greeting, requests, certifi
                            print(requests.get('$site/hello', verify=certifi.where()).text, end='')"
                            """)),
                    "GET https://api.test:$HTTPS/*")
                .limit("timeout_ms", Host.PATIENCE.toMillis()));
    assertThat(result.exited(0).stdout()).isEqualTo("0\nhello\ncloned\ninstalled\nhello\n");
    assertThat(denials(result)).isEmpty();
  }

  @Test
  void aRuleForLocalhostServesAClientThatTriesIpv6First() {
    assertThat(client.output(program("ask('localhost', $HTTP, '/hello')", "localhost:$HTTP")))
        .isEqualTo("200 ");
  }

  @Test
  void tlsPassesUntouchedUnlessARuleAsks() {
    String issuer =
        """
        for name in 'api.test', 'other.test':
            with trust().wrap_socket(socket.create_connection((name, $HTTPS)), server_hostname=name) as tls:
                print(tls.getpeercert()['issuer'][0][0][1][:13])
        """;
    assertThat(client.output(program(issuer, "api.test:$HTTPS", "other.test:$HTTPS terminate")))
        .isEqualTo("sites\nPortfire gate\n");
  }

  @Test
  void rawTcpReachesPostgresAndServersThatSpeakFirst() throws IOException {
    try (var _ = sites.postgres()) {
      assertThat(
              client.output(
                  program(
                      """
                      import struct
                      def message(data): return struct.pack('!I', len(data) + 4) + data
                      database = socket.create_connection(('api.test', $POSTGRES))
                      database.sendall(message(b'\\0\\3\\0\\0user\\0test\\0database\\0postgres\\0\\0')
                                       + b'Q' + message(b"select 'answer ' || 6 * 7\\0") + b'X' + message(b''))
                      print(b'answer 42' in database.makefile('rb').read())
                      for host in 'api.test', '127.0.0.1':
                          counter = socket.create_connection((host, $COUNTER))
                          print(counter.recv(100))
                          counter.sendall((b'\\x16\\3' if host[0] == '1' else b'ab') + bytes(699_998))
                          counter.shutdown(socket.SHUT_WR)
                          print(counter.makefile().read(), end='')
                      """,
                      "api.test:$POSTGRES",
                      "api.test:$COUNTER",
                      "127.0.0.0/8:$COUNTER")))
          .isEqualTo("True\n" + "b'welcome\\n'\n700000\n".repeat(2));
    }
  }

  @Test
  @Tag("vm-only")
  void aDeniedNameReachesNoResolver() {
    int before = sites.seen("lookup").size();
    Api.Request request =
        program(
                """
                for name in '$MARK.test', 'wild.test', 'bad.wild.test': ask(name, $HTTP, '/hello')
                """)
            .with("network", json("{'allow': ['*.wild.test:*'], 'deny': ['bad.wild.test']}"));
    Result result = client.run(request);
    assertThat(result.stdout()).isEqualTo("unknown ".repeat(3));
    assertThat(denials(result))
        .containsExactly(
            "dns $MARK.test: no rule of this run allows it",
            "dns wild.test: no rule of this run allows it",
            "dns bad.wild.test: the rule \"bad.wild.test\" of this run denies it");
    assertThat(sites.seen("lookup")).hasSize(before);

    assertThat(
            client.output(
                request.with(
                    "code",
                    fill(
                        "import urllib.request as u;"
                            + " print(u.urlopen('http://fresh.wild.test:$HTTP/hello').read())"))))
        .contains("hello");
    assertThat(sites.seen("lookup")).hasSizeGreaterThan(before);
  }

  @Test
  @Tag("vm-only")
  void privateAddressesAndTheDaemonsPortNeedTheOperator() {
    int own = server.port();
    Result result =
        client.run(
            program(
                """
                ask('ungranted.test', $HTTP, '/hello')
                ask('127.0.0.2', $HTTP, '/hello')
                ask('api.test', %d, '/q/health/live')
                ask('api.test', $CLOSED, '/')
                ask('api.test', $APP, '/')
                """
                    .formatted(own),
                "ungranted.test:*",
                "127.0.0.2:$HTTP",
                "api.test:" + own,
                "api.test:$CLOSED"));
    assertThat(result.stdout()).isEqualTo("cut ".repeat(5));
    assertThat(denials(result))
        .containsExactly(
            "connect ungranted.test:$HTTP: its address is private, and the operator has not granted"
                + " it with allow_private",
            "connect 127.0.0.2:$HTTP: its address is private, and the operator has not granted it"
                + " with allow_private",
            "connect api.test:"
                + own
                + ": that is the daemon's own port, and the operator has not granted it by number",
            "unreachable api.test:$CLOSED: Connection refused",
            "connect api.test:$APP: no rule of this run allows it");
    assertThat(logged(result.text("id"), "gate.connect", 4))
        .allMatch(entry -> entry.get("outcome").asText().equals("denied"));
    assertThat(Api.send(api.to("/q/metrics")).body())
        .containsPattern(
            "portfire_gate_decisions_total\\{kind=\"connect\",outcome=\"denied\"} [1-9]");
  }

  @Test
  void anAllowedNamesAddressServesNoOtherName() {
    Result result =
        client.run(
            program(
                """
                def hello(name):
                    try: trust().wrap_socket(socket.create_connection(('api.test', $HTTPS)), server_hostname=name)
                    except OSError: print('cut', end=' ')
                hello('other.test')
                hello('127.0.0.1')
                ask('api.test', $HTTP, '/app/$MARK', headers={'Host': 'other.test'})
                ask('a.wild.test', $HTTPS, '/app/$MARK', headers={'Host': 'other.test'})
                kept = connect('api.test', $HTTP)
                for host in 'API.test.', 'other.test':
                    kept.request('GET', '/hello', headers={'Host': host})
                    response = kept.getresponse()
                    print(response.status, len(response.read()) > 0, end=' ')
                ask('api.test', $HTTP, 'http://other.test/app/$MARK', headers={'Host': 'api.test'})
                """,
                "api.test:$HTTPS",
                "api.test:$HTTP",
                "a.wild.test:$HTTPS terminate"));
    assertThat(result.stdout()).isEqualTo("cut cut 403 403 200 True 403 True 403 ");
    assertThat(denials(result))
        .hasSize(6)
        .startsWith(
            "tls api.test:$HTTPS: its SNI is \"other.test\", which is not where it connected",
            "tls api.test:$HTTPS: it has no SNI");
    assertThat(sites.seen(mark)).isEmpty();
  }

  @Test
  void methodsAndPathsAreJudgedInNormalForm() {
    Result result =
        client.run(
            program(
                    """
                    for path in 'v1/ok?q=../a', 'x/../v1//%6fk', 'v1/../admin', 'v1/%2e%2e/admin', 'v1/..%2fadmin', 'v1/Secret/', 'v1/..;/admin':
                        ask('api.test', $HTTPS, '/app/$MARK/' + path)
                    ask('api.test', $HTTPS, '/app/$MARK/v1/ok', 'DELETE')
                    ask('api.test', $HTTPS, '/app/$MARK/v1/ok', headers={'X-HTTP-Method-Override': 'DELETE'})
                    """)
                .with(
                    "network",
                    json(
                        "{'allow': ['GET https://api.test:$HTTPS/app/$MARK/v1/*'], 'deny':"
                            + " ['https://api.test:$HTTPS/app/*/v1/secret']}")));
    assertThat(result.stdout()).isEqualTo("200 200 " + "403 ".repeat(7));
    assertThat(denials(result))
        .contains(
            "request DELETE https://api.test:$HTTPS/app/$MARK/v1/ok: no rule of this run allows"
                + " it");
    assertThat(sites.seen(mark))
        .extracting(request -> request.get("path").asText())
        .containsExactly(fill("/app/$MARK/v1/ok?q=../a"), fill("/app/$MARK/v1/ok"));
    assertThat(logged(result.text("id"), "gate.request", 8).toString())
        .contains("allowed")
        .doesNotContain("q=");
  }

  @Test
  void serversCertificatesAreVerified() {
    Api.Request request =
        program(
            "ask('unnamed.test', $HTTPS, '/app/$MARK'); ask('api.test', $HTTPS, '/hello')",
            "*.test:$HTTPS terminate");
    assertThat(client.output(request)).isEqualTo("502 200 ");
    api.ask(
        "PUT /v1/grants/" + tenant,
        "{'network': {'allow': ['*:*']}, 'allow_private': ['127.0.0.1']}");
    Result result = client.run(request);
    assertThat(result.stdout()).isEqualTo("502 502 ");
    assertThat(denials(result))
        .hasSize(2)
        .allMatch(denial -> denial.matches("tls .*could not be verified.*"));
    assertThat(sites.seen(mark)).isEmpty();
  }

  @Test
  void keepAliveChunkingEventsAndWebSocketsPass() {
    assertThat(
            client.output(
                program(
                    """
                    import hashlib
                    kept = connect('api.test', $HTTPS)
                    def again(method, path, body=None):
                        kept.request(method, path, body)
                        return kept.getresponse()
                    large = again('GET', '/large?$MARK').read()
                    print(hashlib.sha256(large).hexdigest())
                    print(again('HEAD', '/large?$MARK').read())
                    pieces = iter([large[:5], large[5:300_000]])
                    print(again('POST', '/app/digest?$MARK/digest', pieces).read().decode() == hashlib.sha256(large[:300_000]).hexdigest())
                    events = again('GET', '/app/events')
                    print(events.readline())
                    ask('api.test', $HTTPS, '/app/release')
                    print(events.read())
                    web = trust().wrap_socket(socket.create_connection(('api.test', $HTTPS)), server_hostname='api.test')
                    web.sendall(b'GET /app/socket HTTP/1.1\\r\\nHost: api.test\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n'
                                b'Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\\r\\n\\r\\n')
                    frames = web.makefile('rb')
                    print(frames.readline()[9:12])
                    while frames.readline() != b'\\r\\n': pass
                    for text in b'one', b'two':
                        web.sendall(b'\\x81\\x83\\0\\0\\0\\0' + text)
                        print(frames.read(5)[2:])
                    """,
                    "https://api.test:$HTTPS/*")))
        .isEqualTo(
            Host.sh("sha256sum " + sites.directory + "/www/large").substring(0, 64)
                + "\nb''\nTrue\nb'data: 1\\n'\n200 b'\\ndata: 2\\n\\n'\nb'101'\nb'ONE'\nb'TWO'\n");
    assertThat(
            sites
                .read("access.log")
                .lines()
                .filter(line -> line.contains(mark))
                .map(line -> line.split(" ", 2)[0]))
        .as("nginx's number for the connection")
        .hasSize(3)
        .containsOnly(
            sites
                .read("access.log")
                .lines()
                .filter(line -> line.contains(mark))
                .findFirst()
                .orElseThrow()
                .split(" ", 2)[0]);
  }

  @Test
  @Tag("vm-only")
  void eachLimitHolds() {
    Result result =
        client.run(
            program(
                    """
                    held = [socket.create_connection(('api.test', $COUNTER)) for _ in range(2)]
                    print([each.recv(3) for each in held], end=' ')
                    ask('api.test', $HTTP, '/hello')
                    held[0].shutdown(socket.SHUT_WR)
                    held[0].makefile().read()
                    ask('api.test', $HTTP, '/large')
                    ask('api.test', $HTTP, '/app/$MARK', 'POST', bytes(200_000))
                    """)
                .with(
                    "network",
                    json(
                        "{'allow': ['api.test:*'], 'limits': {'connections': 2, 'received_bytes':"
                            + " 500000, 'sent_bytes': 100000}}")));
    assertThat(result.stdout()).isEqualTo("[b'wel', b'wel'] cut cut cut ");
    assertThat(denials(result))
        .startsWith(
            "limit api.test:$HTTP: network.limits.connections is 2",
            "limit api.test:$HTTP: network.limits.received_bytes is 500000",
            "limit api.test:$HTTP: network.limits.sent_bytes is 100000");
    assertThat(sites.seen(mark)).isEmpty();

    Result hasty =
        client.run(
            program(
                    """
                    burst = socket.create_connection(('api.test', $HTTP))
                    burst.sendall(b'GET /hello HTTP/1.1\\r\\nHost: api.test\\r\\n\\r\\n' * 200)
                    print(b'429 Too Many' in burst.makefile('rb').read())
                    """)
                .with(
                    "network",
                    json("{'allow': ['api.test:*'], 'limits': {'requests_per_second': 1}}")));
    assertThat(hasty.stdout()).isEqualTo("True\n");
    assertThat(denials(hasty)).singleElement().asString().endsWith("requests_per_second is 1");
  }

  @Test
  void contentRulesKeepAWholeRequestFromTheServer() {
    Result result =
        client.run(
            program(
                    """
                    import gzip
                    def post(body, **headers): ask('api.test', $HTTPS, '/app/$MARK', 'POST', body, headers)
                    post(iter([b'harm', b'less']))
                    post(iter([b'x' * 100_000 + b'AKIA12', b'34']))
                    post(b'key=AK%49A1234')
                    post(gzip.compress(b'AKIA1234'), **{'Content-Encoding': 'gzip'})
                    post(b'', Note='AKIA1234')
                    """)
                .with(
                    "network",
                    json("{'allow': ['api.test:$HTTPS'], 'block_content': ['AKIA[0-9]{4}']}")));
    assertThat(result.stdout()).isEqualTo("200 403 403 403 403 ");
    assertThat(denials(result))
        .containsExactly(
            "content POST https://api.test:$HTTPS/app/$MARK: it matches the pattern"
                + " \"AKIA[0-9]{4}\"");
    assertThat(sites.seen(mark))
        .extracting(request -> request.get("body").asText())
        .containsExactly("harmless");
  }

  @Test
  @Tag("vm-only")
  void whatIsSentJustBeforeTheEndArrivesAndNothingStaysOpen() {
    client.output(
        program(
            """
            idle = socket.create_connection(('api.test', $COUNTER))
            idle.recv(1)
            socket.create_connection(('api.test', $APP)).sendall(b'GET /$MARK/slow HTTP/1.1\\r\\nHost: api.test\\r\\n\\r\\n')
            """,
            "api.test:*"));
    Host.eventually().until(() -> sites.seen(mark).size() == 1);
    String open =
        fill(
                "awk -v a=$(printf 0100007F:%04X $APP) -v b=$(printf 0100007F:%04X $COUNTER) '$4 =="
                    + " \"01\" && ($3 == a || $3 == b)' /proc/net/tcp")
            + "; awk -v a=$(printf :%04X "
            + fill("$COUNTER")
            + ") '$4 == \"01\" && $3 ~ a' /proc/net/tcp6";
    Host.eventually().until(() -> Host.sh(open).isEmpty());
  }

  @Test
  @Tag("vm-only")
  void aServerThatNeverAnswersDoesNotUseUpTheConnections() {
    Result result =
        client.run(
            program(
                    """
                    try: ask('api.test', $APP, '/slow', timeout=1.5)
                    except TimeoutError: print('gave up', end=' ')
                    time.sleep(1)
                    ask('api.test', $HTTP, '/hello')
                    """)
                .with("network", json("{'allow': ['api.test:*'], 'limits': {'connections': 1}}")));
    assertThat(result.stdout()).isEqualTo("gave up 200 ");
    assertThat(denials(result)).singleElement().asString().contains("one gave way");
  }
}

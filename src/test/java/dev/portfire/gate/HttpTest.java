package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.List;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The readers of what a guest sends first: HTTP, a ClientHello, and DNS. */
class HttpTest {
  private static Request request(String text) throws IOException {
    return new Request(
        new HttpReader(new ByteArrayInputStream(text.replace("~", "\r\n").getBytes(ISO_8859_1)))
            .head());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "POST / HTTP/1.1~Content-Length: 1~Transfer-Encoding: chunked~~",
        "POST / HTTP/1.1~Content-Length: 1~Content-Length: 2~~",
        "POST / HTTP/1.1~Content-Length: +1~~",
        "POST / HTTP/1.1~Transfer-Encoding: gzip, chunked~~",
        "POST / HTTP/1.1~Transfer-Encoding : chunked~~",
        "POST / HTTP/1.0~Transfer-Encoding: chunked~~",
        "GET / HTTP/1.1~Host: a~ folded~~",
        "GET / HTTP/1.1~Host: a~host: b~~",
        "GET / HTTP/1.1~A: b\rHost: c~~",
        "GET /a b HTTP/1.1~~",
        "get / HTTP/1.1~~",
        "GET http://a/ HTTP/1.1~~",
        "CONNECT a:443 HTTP/1.1~~",
        "PRI * HTTP/2.0~~"
      })
  void whatTwoReadersCouldTakeDifferentlyIsRefused(String text) {
    assertThatThrownBy(() -> request(text)).isInstanceOf(ProtocolException.class);
  }

  @Test
  void aHeadIsBounded() {
    for (String headers :
        List.of(
            "A: " + "b".repeat(70_000) + "~",
            "A: b~".repeat(300),
            ("A: " + "b".repeat(40_000) + "~").repeat(2))) {
      assertThatThrownBy(() -> request("GET / HTTP/1.1~" + headers + "~"))
          .hasMessageContaining("its head is over");
    }
  }

  @Test
  void whatIsPassedOnCanSteerNothing() throws IOException {
    Request request =
        request(
            "~GET /a/../b?c=../d HTTP/1.1|Host: a|Connection: Upgrade, Host|Upgrade: h2c|Content-Length: 007||"
                .replace('|', '\n'));
    request.pinDown();
    assertThat(new String(request.head().bytes(), ISO_8859_1).replace("\r\n", "~"))
        .isEqualTo("GET /b?c=../d HTTP/1.1~Host: a~Content-Length: 7~Connection: close~~");
  }

  @Test
  void httpIsKnownHoweverItIsCut() {
    var in = new NoHttp(new ByteArrayInputStream("\r\nGET / HTTP/1.1\r\n".getBytes(UTF_8)));
    assertThatThrownBy(
            () -> {
              while (in.read(new byte[1], 0, 1) > 0) {}
            })
        .isInstanceOf(Denied.class);
  }

  private static Wire wire(byte[] bytes, int step) throws IOException {
    var in = new ByteArrayInputStream(bytes);
    return new Wire(
        new Wire.Ends() {
          @Override
          public ByteBuffer read() throws IOException {
            return in.available() == 0 ? null : ByteBuffer.wrap(in.readNBytes(step));
          }

          @Override
          public void write(byte[] data, int offset, int length) {}

          @Override
          public void end() {}

          @Override
          public void abort() {}
        });
  }

  private static byte[] realHello() throws IOException, GeneralSecurityException {
    SSLEngine client = SSLContext.getDefault().createSSLEngine("api.test", 443);
    client.setUseClientMode(true);
    ByteBuffer out = ByteBuffer.allocate(1 << 15);
    client.wrap(ByteBuffer.allocate(0), out);
    return Arrays.copyOf(out.array(), out.position());
  }

  @Property(seed = "1", tries = 100)
  void theServersNameIsFoundAcrossRecordsAndNothingIsConsumed(
      @ForAll @IntRange(min = 30, max = 600) int size,
      @ForAll @IntRange(min = 1, max = 700) int step)
      throws IOException, GeneralSecurityException {
    byte[] hello = realHello();
    var records = new ByteArrayOutputStream();
    for (int at = 5; at < hello.length; at += size) {
      int length = Math.min(size, hello.length - at);
      records.write(
          ByteBuffer.allocate(5 + length)
              .put(hello, 0, 3)
              .putShort((short) length)
              .put(hello, at, length)
              .array());
    }
    Wire wire = wire(records.toByteArray(), step);
    assertThat(ClientHello.serverName(wire)).contains("api.test");
    assertThat(wire.getInputStream().readAllBytes()).isEqualTo(records.toByteArray());
  }

  @Property(seed = "1", tries = 2000)
  void aDamagedHelloIsANameOrADenial(@ForAll @IntRange(max = 300) int place, @ForAll byte value)
      throws IOException, GeneralSecurityException {
    byte[] hello = realHello();
    hello[place] = value;
    Throwable failure = catchThrowable(() -> ClientHello.serverName(wire(hello, 100)));
    assertThat(failure == null || failure instanceof Denied).as("%s", failure).isTrue();
  }

  @Property(seed = "1", tries = 2000)
  void anyQuestionGetsABoundedAnswer(@ForAll @Size(max = 40) byte[] question) {
    var resolver =
        new Resolver(Egress.NONE, new Journal(new Subject("", "", ""), _ -> {}, new Tally()));
    byte[] query = ByteBuffer.allocate(12 + question.length).put(12, question).array();
    byte[] answer = resolver.answer(query);
    assertThat(answer).hasSizeBetween(12, query.length);
    assertThat(answer[3] & 15).as("a format error, or no such name").isIn(1, 3);
  }
}

package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
@Tag("level")
@Tag("forwarded")
class StreamingTest extends SharedServer {
  private static final String ECHO =
      "import sys\nfor line in sys.stdin: print(line.upper(), end='', flush=True)\nprint('end')";

  @Test
  void aConversation() throws IOException {
    try (Api.Events run =
        api.stream(python(ECHO).with("stdin", "first\n").with("stdin_open", true))) {
      run.expect("FIRST\n");
      assertThat(api.writeStdin(run.id(), "second\n", false)).isEqualTo(204);
      run.expect("SECOND\n");
      assertThat(api.writeStdin(run.id(), "", true)).isEqualTo(204);
      Result result = new Result(run.last()).exited(0);
      assertThat(List.of(result.text("type"), result.text("id"), result.stdout()))
          .containsExactly("result", run.id(), "FIRST\nSECOND\nend\n");
      assertThat(api.writeStdin(run.id(), "late", false)).isIn(404, 409);
    }
  }

  @Test
  void serverSentEvents() {
    HttpResponse<String> response =
        Api.send(
            api.posting(python("import os; os.write(2, b'hi')"))
                .header("Accept", "text/html;q=0.9, text/event-stream"));
    assertThat(response.headers().firstValue("Content-Type")).contains("text/event-stream");
    assertThat(response.body())
        .matches(
            """
            data: \\{"type":"stderr","data_base64":"aGk="}

            data: \\{"type":"result",.*}

            """);
  }

  @Test
  void hangingUpCancels() throws IOException {
    try (Api.Events run =
        api.stream(
            python("import time; print(flush=True); time.sleep(9999)")
                .limit("timeout_ms", 3_000_000))) {
      run.expect("\n");
      assertThat(api.writeStdin(run.id(), "x", false)).as("stdin was not kept open").isEqualTo(409);
    }
    Host.eventually().until(() -> api.count("running") == 0);
  }

  @Test
  void hangingUpCancelsAPlainCallToo() {
    CompletableFuture<?> call =
        Api.sendLater(api.posting(python("while True: pass").limit("timeout_ms", 3_000_000)));
    Host.eventually().until(() -> api.count("running") == 1);
    call.cancel(true);
    Host.eventually().until(() -> api.count("running") == 0);
  }

  @Test
  void anIdempotencyKeyOutlivesTheConnectionAndRunsOnce() throws IOException {
    Api.Request request = python(ECHO).with("stdin", "a\n").with("stdin_open", true);
    String key = UUID.randomUUID().toString();
    String id;
    try (Api.Events first = api.stream(api.posting(request).header("Idempotency-Key", key))) {
      first.expect("A\n");
      id = first.id();
    }
    try (Api.Events second = api.stream(api.posting(request).header("Idempotency-Key", key))) {
      second.expect("A\n");
      assertThat(api.writeStdin(id, "b\n", true)).isEqualTo(204);
      new Result(second.last()).exited(0);
    }
    Result third = Result.of(Api.send(api.posting(request).header("Idempotency-Key", key)));
    assertThat(third.text("id") + third.stdout()).isEqualTo(id + "A\nB\nend\n");
    Api.problem(
        Api.send(api.posting(python("pass")).header("Idempotency-Key", key)),
        422,
        "idempotency_mismatch");
  }

  @Test
  void aClientThatDoesNotReadHoldsNoVm() throws IOException {
    try (Api.Events run =
        api.stream(python("print('x' * 8_000_000)").limit("output_bytes", 8 << 20))) {
      Host.eventually().until(() -> api.count("running") == 0);
      assertThat(new Result(run.last()).exited(0).stdout().length()).isEqualTo(8_000_001);
    }
  }
}

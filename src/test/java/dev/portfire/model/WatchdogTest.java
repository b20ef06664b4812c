package dev.portfire.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.time.Duration;
import org.junit.jupiter.api.Test;

/** The JDK gives these failures no message. */
class WatchdogTest {
  @Test
  void aWaitThatItEndsIsExplained() throws IOException {
    Pipe pipe = Pipe.open();
    try (var _ = pipe.sink();
        var _ = Watchdog.closing(pipe.source(), Duration.ofMillis(10))) {
      assertThat(Text.cause(catchThrowable(() -> pipe.source().read(ByteBuffer.allocate(1)))))
          .isEqualTo("no answer came in time");
    }
  }

  @Test
  void soIsAnAnswerThatIsCutShort() {
    assertThat(
            Text.cause(catchThrowable(new DataInputStream(InputStream.nullInputStream())::readInt)))
        .isEqualTo("the data ended early");
  }
}

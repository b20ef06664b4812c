package dev.portfire.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.channel.GuestProcess;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Caller;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class ReplaysTest {
  private Instant now = Instant.EPOCH;
  private final Replays replays = new Replays(() -> now);

  private Run submit(Caller caller, String key) {
    return replays.findOrStart(caller, key, "digest", () -> new Run(caller, false));
  }

  private Run submit(String key) {
    return submit(Caller.ADMIN, key);
  }

  @Test
  void aKeyIsKeptForAnHourAfterItsRunEnds() {
    Run run = submit("a");
    now = now.plus(Duration.ofDays(1));
    run.fail(new Refusal(ErrorCode.VM_LOST, ""));
    now = now.plus(Duration.ofMinutes(59));
    assertThat(submit("a")).isSameAs(run);
    assertThat(submit(new Caller("other"), "a")).isNotSameAs(run);
    now = now.plus(Duration.ofMinutes(2));
    assertThat(submit("a")).isNotSameAs(run);
  }

  @Test
  void aRunThatNeverStartedMayBeTriedAgain() {
    Run run = submit("a");
    run.fail(new Refusal(ErrorCode.QUEUE_TIMEOUT, ""));
    assertThat(submit("a")).isNotSameAs(run);
  }

  @Test
  void aResultThatWasDroppedForRoomIsNotRunAgain() {
    for (String key : List.of("a", "b")) {
      Run run = submit(key);
      run.record(
          GuestProcess.Pipe.STDOUT, capture -> capture.append(ByteBuffer.allocate(40 << 20)));
      run.fail(new Refusal(ErrorCode.VM_LOST, ""));
    }
    assertThatThrownBy(() -> submit("a")).hasMessageContaining("no longer kept");
    assertThat(submit("b").outputBytes()).isEqualTo(40 << 20);
  }
}

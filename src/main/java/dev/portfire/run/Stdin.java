package dev.portfire.run;

import dev.portfire.channel.ChannelStream;
import dev.portfire.model.Bytes;
import dev.portfire.model.Digests;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.security.MessageDigest;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A run's input: first the request's own bytes, and then, if it is kept open, whatever is written.
 */
final class Stdin {
  /** Empty when nothing more can be written. It is completed at the run's end at the latest. */
  private volatile CompletableFuture<Optional<ChannelStream>> stream = new CompletableFuture<>();

  private final AtomicBoolean busy = new AtomicBoolean();
  private final MessageDigest written = Digests.sha256();
  private volatile boolean open;

  Stdin(boolean open) {
    this.open = open;
  }

  void connect(ChannelStream guest, Bytes first) throws IOException {
    boolean more = open;
    if (more) {
      note(first);
    }
    if (first.length() == 0 && !more) {
      guest.end(); // in the same batch as the start
      return;
    }
    var _ =
        Waits.start(
            () -> stream.complete(Optional.of(guest).filter(_ -> send(guest, first, !more))));
  }

  /** Blocks until the program has room for the data, or its run is over. */
  void write(Bytes data, boolean close) {
    if (busy.getAndSet(true)) {
      throw new Refusal(ErrorCode.STDIN_BUSY, "another write to this run's stdin is under way");
    }
    try {
      if (!open || stream.join().filter(guest -> send(guest, note(data), close)).isEmpty()) {
        throw new Refusal(ErrorCode.STDIN_CLOSED, "this run's stdin is closed");
      }
      open = !close;
    } finally {
      busy.set(false);
    }
  }

  private synchronized Bytes note(Bytes data) {
    written.update(data.array());
    return data;
  }

  /** Of all that was offered to the program, if it was kept open. */
  synchronized String sha256() {
    return Digests.hex(written);
  }

  private static boolean send(ChannelStream guest, Bytes data, boolean close) {
    try {
      boolean taken = guest.write(data.array());
      if (close) {
        guest.end();
      }
      guest.flush();
      return taken;
    } catch (IOException vmGone) {
      return false; // the run reports that
    }
  }

  /** Also lets go of the channel, since a run may be remembered long after its VM. */
  void abandon() {
    stream.complete(Optional.empty());
    stream = CompletableFuture.completedFuture(Optional.empty());
  }
}

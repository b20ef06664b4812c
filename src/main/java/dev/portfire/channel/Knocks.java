package dev.portfire.channel;

import java.io.IOException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Takes the streams that a guest opens, and gives each a thread. Their number is bounded. */
final class Knocks {
  /** The agent has room for 208. */
  private static final int MAX_OPEN = 224;

  /** Those that are still being dealt with, though the guest may have closed them. */
  private static final int MAX_SERVED = 1024;

  private final Set<ChannelStream> served = ConcurrentHashMap.newKeySet();
  private volatile Consumer<Knock> handler = _ -> {};
  private int last;

  void handleWith(Consumer<Knock> next) {
    handler = next;
  }

  /** Only the channel's reader calls this. */
  void take(Frame frame, Channel channel, Map<Integer, ChannelStream> streams) throws IOException {
    if (frame.stream() <= last || frame.stream() % 2 != 0) {
      throw new Violation("an OPEN frame for stream " + frame.stream());
    }
    if (served.size() >= MAX_SERVED
        || (streams.size() >= MAX_OPEN
            && streams.keySet().stream().filter(id -> id % 2 == 0).count() >= MAX_OPEN)) {
      throw new Violation("too many streams of its own");
    }
    last = frame.stream();
    Knock knock = Knock.decode(frame.payload(), new ChannelStream(channel, last, null));
    streams.put(last, knock.stream());
    served.add(knock.stream());
    Thread.ofVirtual().name("knock").start(() -> serve(knock));
  }

  private void serve(Knock knock) {
    try {
      handler.accept(knock);
    } finally {
      knock.stream().reset();
      served.remove(knock.stream());
    }
  }

  /** Whether all that programs have sent has been taken. */
  boolean areSpent() {
    return served.stream().allMatch(ChannelStream::isSpent);
  }
}

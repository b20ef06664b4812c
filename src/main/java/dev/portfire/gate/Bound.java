package dev.portfire.gate;

import dev.portfire.model.Word;
import org.jspecify.annotations.Nullable;

/** The keys of a network's {@code limits}. */
enum Bound implements Word {
  REQUESTS_PER_SECOND(100, 10_000),
  CONNECTIONS(64, 128),
  SENT_BYTES(1L << 30, 1L << 40),
  RECEIVED_BYTES(16L << 30, 1L << 40);

  final long byDefault;
  final long most;

  Bound(long byDefault, long most) {
    this.byDefault = byDefault;
    this.most = most;
  }

  @Nullable Long in(Network.@Nullable NetworkLimits limits) {
    return limits == null
        ? null
        : switch (this) {
          case REQUESTS_PER_SECOND -> limits.requestsPerSecond();
          case CONNECTIONS -> limits.connections();
          case SENT_BYTES -> limits.sentBytes();
          case RECEIVED_BYTES -> limits.receivedBytes();
        };
  }
}

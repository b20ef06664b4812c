package dev.portfire.model;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Where the time of one pause, resume or fork goes. */
public final class Timing {
  /** The shares that are told apart. The cipher's is part of storage's. */
  public enum Share implements Word {
    VMM,
    STORAGE,
    CIPHER
  }

  private final long began = System.nanoTime();
  private final Map<Share, Long> nanos = new ConcurrentHashMap<>();

  /** Adds the time until the result is closed. */
  public Lap lap(Share share) {
    return new Lap(share, 1);
  }

  /** Takes it out again, for a stretch within a lap that is not that share's. */
  public Lap except(Share share) {
    return new Lap(share, -1);
  }

  /** For the audit log. */
  public Map<String, String> detail() {
    Map<String, String> detail = new HashMap<>();
    detail.put("total_ms", Long.toString((System.nanoTime() - began) / 1_000_000));
    for (Share share : Share.values()) {
      detail.put(share.word() + "_ms", Long.toString(nanos.getOrDefault(share, 0L) / 1_000_000));
    }
    return detail;
  }

  /** A stretch of time. */
  public final class Lap implements AutoCloseable {
    private final long start = System.nanoTime();
    private final Share share;
    private final int sign;

    private Lap(Share share, int sign) {
      this.share = share;
      this.sign = sign;
    }

    @Override
    public void close() {
      nanos.merge(share, sign * (System.nanoTime() - start), Long::sum);
    }
  }
}

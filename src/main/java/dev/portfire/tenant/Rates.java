package dev.portfire.tenant;

import dev.portfire.model.Rate;
import dev.portfire.store.Store;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Tenants' rates of calls. No call waits for the database: in a fleet, each host adds its calls to
 * a common count afterwards, and learns then how much the others have used.
 */
final class Rates {
  private static final class Bucket {
    final Rate rate = new Rate(System::nanoTime);
    final AtomicLong unshared = new AtomicLong();
    volatile long perSecond = 1;
  }

  private final Map<String, Bucket> buckets = new ConcurrentHashMap<>();

  boolean allow(String name, long perSecond) {
    Bucket bucket = buckets.computeIfAbsent(name, _ -> new Bucket());
    bucket.perSecond = perSecond;
    boolean allowed = bucket.rate.allows(perSecond);
    if (allowed) {
      bucket.unshared.incrementAndGet();
    }
    return allowed;
  }

  void forget(String name) {
    buckets.remove(name);
  }

  void share(Store store) {
    buckets.forEach(
        (name, bucket) -> {
          double seconds = bucket.unshared.getAndSet(0) / (double) bucket.perSecond;
          if (seconds > 0) {
            bucket.rate.lowerTo(bucket.perSecond, spend(store, name, seconds));
          }
        });
  }

  /** The calls were made over the last second. Returns how many seconds' worth are spent ahead. */
  private static double spend(Store store, String name, double seconds) {
    return store.changing(
        database ->
            database
                .select(
                    "INSERT INTO rates VALUES (?, now_ms() / 1000.0 - 1 + ?) ON CONFLICT (bucket)"
                        + " DO UPDATE SET paid_at = greatest(rates.paid_at + ?, excluded.paid_at)"
                        + " RETURNING paid_at - now_ms() / 1000.0",
                    name,
                    seconds,
                    seconds)
                .mapTo(double.class)
                .one());
  }
}

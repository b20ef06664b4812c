package dev.portfire.pool;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class PoolSizeTest {
  @Test
  void itGrowsWithMissesAndShrinksInQuietBetweenItsBounds() {
    var now = new AtomicLong(-7);
    var size = new PoolSize(2, 5, now::get);
    assertThat(size.get()).isEqualTo(2);
    size.missed();
    assertThat(size.get()).isEqualTo(3);
    for (int i = 0; i < 9; i++) {
      size.missed();
    }
    assertThat(size.get()).isEqualTo(5);
    now.addAndGet(Duration.ofSeconds(119).toNanos());
    assertThat(size.get()).isEqualTo(4);
    now.addAndGet(Duration.ofDays(1).toNanos());
    assertThat(size.get()).isEqualTo(2);
    size.missed();
    assertThat(size.get()).isEqualTo(3);
  }
}

package dev.portfire.mcp;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.tenant.Caller;
import java.time.Duration;
import java.util.List;
import java.util.function.Supplier;

/** The texts that were too long to show, for a quarter of an hour. They are never stored. */
final class Overflow {
  static final int PAGE = 16_000;

  private static final int MAX_EACH = 2 << 20;
  private static final int MAX_IN_ALL = 16 << 20;

  private final Cache<List<String>, String> texts =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .expireAfterWrite(Duration.ofMinutes(15))
          .maximumWeight(MAX_IN_ALL)
          .<List<String>, String>weigher((_, text) -> text.length())
          .build();

  private final Supplier<String> lease;

  /** In a fleet, each id ends with the lease of its host. */
  Overflow(Supplier<String> lease) {
    this.lease = lease;
  }

  static String leaseIn(String id) {
    return id.substring(id.length() / 2);
  }

  /** Its start and its end, since an error is mostly at the end. */
  String shorten(Caller caller, String text) {
    if (text.length() <= PAGE) {
      return text;
    }
    String id = Ids.next() + lease.get();
    texts.put(List.of(caller.keyId(), id), text.substring(0, Math.min(text.length(), MAX_EACH)));
    int head = whole(text, PAGE / 2);
    int tail = whole(text, text.length() - PAGE / 2);
    return "%s\n[%d characters are left out here. To read on, call read_output with output_id \"%s\" and offset %d.]\n%s"
        .formatted(text.substring(0, head), tail - head, id, head, text.substring(tail));
  }

  /** Not within a character. */
  private static int whole(String text, int at) {
    return at > 0 && at < text.length() && Character.isLowSurrogate(text.charAt(at)) ? at - 1 : at;
  }

  String read(Caller caller, String id, long offset) {
    String text = texts.getIfPresent(List.of(caller.keyId(), id));
    if (text == null) {
      throw Refusal.of(
          ErrorCode.NOT_FOUND,
          "output_id",
          "is not known, or no longer. Run it again, and print less or write to a file");
    }
    int from = whole(text, (int) Refusal.within("offset", offset, 0, 0, text.length()));
    int to = whole(text, Math.min(text.length(), from + PAGE));
    return text.substring(from, to)
        + (to < text.length()
            ? "\n[%d characters follow. Read on with offset %d.]".formatted(text.length() - to, to)
            : text.length() == MAX_EACH ? "\n[No more of it was kept.]" : "");
  }
}

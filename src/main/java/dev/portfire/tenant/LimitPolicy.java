package dev.portfire.tenant;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The operator's defaults and ceilings. */
public record LimitPolicy(Limits defaults, Limits ceilings) {

  /** What was asked for, with defaults for the rest. Nothing is lowered silently. */
  public Limits resolve(Function<Limit, @Nullable Long> requested) {
    return Limits.of(
        limit -> {
          Long value = requested.apply(limit);
          String field = "limits." + limit.word();
          if (value == null) {
            return defaults.get(limit);
          }
          if (value < limit.floor()) {
            throw Refusal.invalid(field, "must be at least " + limit.floor());
          }
          if (value > ceilings.get(limit)) {
            throw Refusal.of(
                ErrorCode.LIMIT_OVER_CEILING,
                field,
                value + " is over the ceiling of " + ceilings.get(limit));
          }
          return value;
        });
  }
}

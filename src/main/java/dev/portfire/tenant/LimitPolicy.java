package dev.portfire.tenant;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The operator's defaults and ceilings. */
public record LimitPolicy(Limits defaults, Limits ceilings) {

  /** A tenant's quota can only lower the ceilings, and the defaults give way to them. */
  public LimitPolicy within(Tenant.Quota quota) {
    Limits lowered =
        Limits.of(
            limit ->
                Math.min(
                    Math.min(
                        ceilings.get(limit),
                        quota.ceilings().getOrDefault(limit.word(), Long.MAX_VALUE)),
                    limit == Limit.MEMORY_MIB ? quota.memoryMib() : Long.MAX_VALUE));
    boolean cpuCapped = defaults.cpuMs() == 0 && quota.ceilings().containsKey(Limit.CPU_MS.word());
    return new LimitPolicy(
        Limits.of(
            limit ->
                limit == Limit.CPU_MS && cpuCapped
                    ? lowered.cpuMs()
                    : Math.min(defaults.get(limit), lowered.get(limit))),
        lowered);
  }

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

package dev.portfire.pool;

import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.model.Shape;
import dev.portfire.model.Undo;
import dev.portfire.template.Template;
import dev.portfire.tenant.Admission;
import dev.portfire.tenant.Reservation;
import java.io.Closeable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The pools of the templates that ask for one. */
public final class Spares implements Closeable {
  /**
   * A template that should have its pool.
   *
   * @param tenant whose quota the VMs count against, if anybody's
   */
  public record Wish(@Nullable String tenant, Template template) {}

  private record Kept(Pool pool, Undo room) {}

  private final Guests guests;
  private final Limits defaults;
  private final Admission admission;
  private final Map<Wish, Kept> pools = new ConcurrentHashMap<>();
  private boolean closed;

  public Spares(Guests guests, Limits defaults, Admission admission) {
    this.guests = guests;
    this.defaults = defaults;
    this.admission = admission;
  }

  /** Ends every other pool. One that there is no room for is tried again at the next call. */
  public synchronized void keep(List<Wish> wishes) {
    for (Wish old : List.copyOf(pools.keySet())) {
      Kept ended = wishes.contains(old) ? null : pools.remove(old);
      if (ended != null) {
        ended.room().close();
      }
    }
    wishes.stream().filter(wish -> !closed && !pools.containsKey(wish)).forEach(this::start);
  }

  private void start(Wish wish) {
    int size = wish.template().traits().poolSize();
    var each = new Reservation(guests.hostMib(Shape.of(defaults)), 0, defaults.memoryMib(), 0);
    try (var room = new Undo()) {
      for (int i = 0; i < size; i++) {
        room.own(admission.reserveHere(wish.tenant(), each, false));
      }
      // The run that takes one of them needs room too.
      Undo.quietly(admission.reserveHere(wish.tenant(), each, false));
      Pool pool = room.own(new Pool(guests, wish.template(), defaults, size));
      pool.keepFilled(() -> {});
      pools.put(wish, new Kept(pool, room.handOver()));
    } catch (Refusal noRoomYet) {
      // Its VMs are restored on demand meanwhile.
    }
  }

  /** The caller owns it. */
  public @Nullable Guest take(String tenant, Template template, Shape shape) {
    for (Map.Entry<Wish, Kept> entry : pools.entrySet()) {
      Wish wish = entry.getKey();
      if (wish.template().digest().equals(template.digest())
          && wish.template().root().equals(template.root())
          && shape.equals(Shape.of(defaults))
          && (wish.tenant() == null || tenant.equals(wish.tenant()))) {
        Guest guest = entry.getValue().pool().takeWarm();
        if (guest != null) {
          return guest;
        }
      }
    }
    return null;
  }

  public List<Template> templates() {
    return pools.keySet().stream().map(Wish::template).toList();
  }

  @Override
  public synchronized void close() {
    closed = true;
    keep(List.of());
  }
}

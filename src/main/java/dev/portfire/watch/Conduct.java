package dev.portfire.watch;

import com.google.common.math.LongMath;
import dev.portfire.profile.Linux;
import java.util.Collection;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a run, or one minute of a sandbox, has done so far. */
final class Conduct {
  /** The agent's counters that follow those of the system calls, as in its probes.h. */
  private static final int FAILURES = Linux.FOREIGN + 1;

  private static final int FORBIDDEN = FAILURES + 1;
  private static final int PROCESSES = FAILURES + 2;
  private static final int THREADS = FAILURES + 3;
  private static final int FATAL_FAULTS = FAILURES + 4;
  private static final int HANDLED_FAULTS = FAILURES + 5;
  static final int DROPPED = FAILURES + 6;

  private static final int MAX_PLACES = 1000;

  /** Past these lie the ports that the kernel hands out to clients. */
  private static final int LAST_SERVER_PORT = 32767;

  private static final @Nullable Feature[] BY_COUNTER = new Feature[DROPPED];

  static {
    Stream.of(Feature.values())
        .forEach(feature -> feature.calls().forEach(call -> BY_COUNTER[call] = feature));
    BY_COUNTER[FAILURES] = Feature.FAILURES;
    BY_COUNTER[FORBIDDEN] = Feature.FORBIDDEN;
    BY_COUNTER[PROCESSES] = Feature.PROCESSES;
    BY_COUNTER[THREADS] = Feature.THREADS;
    BY_COUNTER[FATAL_FAULTS] = Feature.FAULTS;
  }

  private final long[] amounts = new long[Feature.values().length];
  private final Set<String> places = new HashSet<>();
  private final Set<String> refusedPlaces = new HashSet<>();
  private final Set<Integer> blockedCalls = new HashSet<>();
  private long calls;
  private long handledFaults;
  private long sentBytes;

  void add(Feature feature, long amount) {
    set(feature, LongMath.saturatedAdd(get(feature), amount));
  }

  @SuppressWarnings("EnumOrdinal") // no ordinal is stored
  void set(Feature feature, long amount) {
    amounts[feature.ordinal()] = Math.clamp(amount, 0, 1L << 50);
  }

  @SuppressWarnings("EnumOrdinal")
  long get(Feature feature) {
    return amounts[feature.ordinal()];
  }

  void count(int counter, long times) {
    Feature feature = counter >= 0 && counter < DROPPED ? BY_COUNTER[counter] : null;
    if (feature != null) {
      add(feature, times);
    }
    calls += counter < FAILURES ? times : 0;
    handledFaults += counter == HANDLED_FAULTS ? times : 0;
  }

  void blocked(int call, long times) {
    blockedCalls.add(call);
    add(Feature.BLOCKED, times);
  }

  /** As HOST:PORT. The guest's own resolver and its clients are no destinations. */
  void tried(String place) {
    int port = Integer.parseInt("0" + place.replaceFirst("^.*?(?::(\\d{1,5}))?$", "$1"));
    if (!isOwn(hostOf(place)) || (port != 53 && port <= LAST_SERVER_PORT)) {
      remember(places, place);
      set(Feature.DESTINATIONS, places.size());
    }
  }

  void passed(Outside.Traffic traffic) {
    add(Feature.DENIALS, traffic.denials());
    sentBytes += traffic.sentBytes();
    set(Feature.SENT_KIB, sentBytes >> 10);
    for (String target : traffic.deniedTargets()) {
      remember(refusedPlaces, target);
      tried(target);
    }
  }

  private static void remember(Set<String> all, String place) {
    if (all.size() < MAX_PLACES) {
      all.add(place);
    }
  }

  static String hostOf(String place) {
    return place.replaceFirst(":\\d+$", "");
  }

  private static boolean isOwn(String host) {
    return host.equals("127.0.0.1") || host.equals("[::1]");
  }

  Collection<String> places() {
    return places;
  }

  /** Other machines. */
  Stream<String> hosts() {
    return places.stream().map(Conduct::hostOf).filter(host -> !isOwn(host)).distinct();
  }

  int refusedPlaces() {
    return refusedPlaces.size();
  }

  int blockedCalls() {
    return blockedCalls.size();
  }

  long calls() {
    return calls;
  }

  long handledFaults() {
    return handledFaults;
  }

  long[] amounts() {
    return amounts.clone();
  }
}

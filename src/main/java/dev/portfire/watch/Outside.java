package dev.portfire.watch;

import java.io.IOException;
import java.net.InetAddress;
import java.util.Map;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** What a watcher needs of the gate that its task passes through. */
public interface Outside {
  /** What the gate has seen of a task since it was last asked. */
  record Traffic(long denials, Set<String> deniedTargets, long sentBytes) {}

  /** A frozen task. It stays so, unless it is released. */
  interface Freeze {
    /** Returns whether a person let it go on, in time. */
    boolean awaitRelease(Anomaly anomaly, Object evidence, BooleanSupplier abandoned);
  }

  /** A guest's text, without secrets or control characters, and not too long. */
  String tidy(String text);

  /** As HOST:PORT, with the name that the address stands for. */
  String nameOf(InetAddress address, int port);

  void blockedCall(String call, String reason, long times);

  void blockedPath(String path, String reason, long times);

  /** In the audit log. */
  void note(String action, String outcome, Map<String, String> detail);

  Traffic traffic();

  /** In the background. */
  void alert(Anomaly anomaly);

  Freeze freeze() throws IOException;
}

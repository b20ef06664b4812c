package dev.portfire.gate;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.channel.Agent;
import dev.portfire.watch.Measures;
import dev.portfire.watch.Statement;
import dev.portfire.watch.Watcher;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * One run's way through the gate, in the order of these methods. Left as they are, they let nothing
 * through.
 */
public interface Passage extends AutoCloseable {
  /**
   * Waits for the run's own approval, if it needs one. It throws a refusal unless it got that, or
   * was abandoned.
   */
  default void approveRun(BooleanSupplier abandoned) {}

  /** Reads the secrets, and returns the program's variables with the gate's own added. */
  default Map<String, String> variables(Map<String, String> requested) {
    return requested;
  }

  /** Makes the guest ready, and takes its knocks from now on. A new channel needs it again. */
  default void connect(Agent agent, Hold hold) throws IOException {}

  default Measures measures() {
    return Measures.USUAL;
  }

  /** The same one at each call. It is closed with the passage. */
  default Optional<Watcher> watch(Watcher.Task task) {
    return Optional.empty();
  }

  /** Signs it, with the policy added, if a receipt is wanted. */
  default Optional<JsonNode> receipt(Supplier<Statement> statement) {
    return Optional.empty();
  }

  /** For values that must not show in the program's output. */
  default Mask mask() {
    return Mask.NONE;
  }

  /** So far. */
  default Denial.Listing denials() {
    return Denial.Listing.NONE;
  }

  /** Once the program is over. It ends every connection. */
  default Denial.Listing finish() throws IOException {
    return Denial.Listing.NONE;
  }

  @Override
  default void close() {}
}

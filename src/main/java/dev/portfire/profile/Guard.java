package dev.portfire.profile;

import dev.portfire.model.Bytes;
import java.util.List;
import java.util.stream.Stream;

/**
 * All that a process lays on itself before its exec.
 *
 * @param fixedAddresses whether its memory is laid out the same each time
 */
public record Guard(Bytes filter, List<PathRules.Layer> paths, boolean fixedAddresses) {
  public static final Guard USUAL = new Guard(filterOf(List.of()), List.of(), false);

  /** With the default profile under them. Refuses more than the kernel takes. */
  public static Bytes filterOf(List<Filter> profiles) {
    return FilterCode.of(
        Stream.of(List.of(Profiles.PROBES), profiles, List.of(Profiles.DEFAULT))
            .flatMap(List::stream)
            .toList());
  }
}

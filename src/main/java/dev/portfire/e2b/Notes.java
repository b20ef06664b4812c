package dev.portfire.e2b;

import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.store.StoredJson;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a client said of a sandbox in E2B's own terms, and expects to hear again. It is kept in the
 * sandbox's metadata, and so goes with a fork.
 *
 * @param snapshot what it named in place of a template
 */
record Notes(@Nullable Egress egress, @Nullable Long retentionSeconds, @Nullable String snapshot) {
  static final String KEY = "portfire.e2b";
  private static final Notes NONE = new Notes(null, null, null);

  static Notes of(SandboxInfo sandbox) {
    return Optional.ofNullable(sandbox.metadata().get(KEY))
        .flatMap(json -> StoredJson.tryRead(json, Notes.class))
        .orElse(NONE);
  }

  Map<String, String> addTo(Map<String, String> metadata) {
    Map<String, String> all = new LinkedHashMap<>(metadata);
    all.compute(KEY, (_, _) -> equals(NONE) ? null : StoredJson.write(this));
    return all;
  }
}

package dev.portfire.template;

import java.time.Instant;
import java.util.List;

/**
 * One build of a template. Only its tags ever change.
 *
 * @param owner a tenant, or {@link #EVERYONE}
 * @param image the SHA-256 of its root image
 */
public record Version(
    String owner,
    String name,
    String digest,
    String image,
    long bytes,
    Instant createdAt,
    Traits traits,
    List<String> tags) {
  public static final String EVERYONE = "*";

  public Version tagged(String tag) {
    return new Version(owner, name, digest, image, bytes, createdAt, traits, List.of(tag));
  }

  public boolean isShared() {
    return owner.equals(EVERYONE);
  }
}

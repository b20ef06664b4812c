package dev.portfire.sandbox;

import com.google.common.collect.HashBasedTable;
import com.google.common.collect.Table;
import dev.portfire.tenant.Caller;
import java.util.Map;

/** A single host's claims. They are in memory, and follow from the sandboxes' rows. */
final class LocalClaims implements Claims {
  private final Items volumes;

  /** By volume and sandbox. The monitor guards it. */
  private final Table<String, String, Boolean> claims = HashBasedTable.create();

  LocalClaims(Items volumes) {
    this.volumes = volumes;
  }

  @Override
  public synchronized Map<String, Boolean> on(String volume) {
    return Map.copyOf(claims.row(volume));
  }

  @Override
  public synchronized void take(SandboxRow row) {
    for (Blueprint.Mount mount : row.blueprint().mounts()) {
      volumes.get(row.tenant(), mount.volumeId());
      Claims.requireNone(on(mount.volumeId()), mount.name(), mount.writable());
    }
    retake(row);
  }

  @Override
  public synchronized void retake(SandboxRow row) {
    row.blueprint()
        .mounts()
        .forEach(mount -> claims.put(mount.volumeId(), row.id(), mount.writable()));
  }

  @Override
  public synchronized void release(SandboxRow row) {
    row.blueprint().mounts().forEach(mount -> claims.remove(mount.volumeId(), row.id()));
  }

  @Override
  public synchronized void delete(Caller caller, Items.Item volume) {
    Claims.requireNone(on(volume.id()), volume.name(), true);
    volumes.delete(caller, volume);
  }
}

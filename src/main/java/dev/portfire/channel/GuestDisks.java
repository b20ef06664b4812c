package dev.portfire.channel;

import java.io.IOException;
import java.util.HexFormat;

/** A writable guest's file systems. Each call waits until it is done. */
public final class GuestDisks {
  private final Channel channel;

  GuestDisks(Channel channel) {
    this.channel = channel;
  }

  /** The scratch disk's, to that size. */
  public void grow(long bytes) throws IOException {
    Errand.GROW.runAsRoot(channel, new Payload().u64(bytes)).await();
  }

  /** All that has been written over the template. Its processes must be frozen. */
  public Changes changes() throws IOException {
    return new Changes(Errand.CHANGES.runAsRoot(channel, new Payload()));
  }

  /** Writes out all that is cached. */
  public void flush() throws IOException {
    Errand.FLUSH.runAsRoot(channel, new Payload()).await();
  }

  /** Through dm-crypt. A writer also grows the file system to the drive's size. */
  public void mount(String device, byte[] key, String path, long bytes, boolean writable)
      throws IOException {
    Errand.MOUNT
        .runAsRoot(
            channel,
            new Payload()
                .string(device)
                .string(HexFormat.of().formatHex(key))
                .string(path)
                .u64(bytes)
                .u32(writable ? 1 : 0))
        .await();
  }

  /** Leaves a volume so that its readers see all that was written. */
  public void settle(String path) throws IOException {
    Errand.SETTLE.runAsRoot(channel, new Payload().string(path)).await();
  }
}

package dev.portfire.daemon;

import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.io.IOException;
import java.nio.file.FileStore;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the host has free just now. */
public record Headroom(FileStore disk, long leastDiskMib) {
  private static final Pattern AVAILABLE = Pattern.compile("MemAvailable: +(\\d+) kB");

  /** Where it can't be learnt there is none, so runs wait. */
  public static long memoryMib() {
    try {
      Matcher line = AVAILABLE.matcher(Files.readString(Path.of("/proc/meminfo")));
      return line.find() ? Long.parseLong(line.group(1)) >> 10 : 0;
    } catch (IOException e) {
      return 0;
    }
  }

  long diskBytes() {
    try {
      return disk.getUsableSpace();
    } catch (IOException e) {
      return 0;
    }
  }

  boolean hasDisk() {
    return diskBytes() >> 20 >= leastDiskMib;
  }

  /** What is kept free is for the records of the runs that are under way. */
  void requireDisk() {
    if (!hasDisk()) {
      throw new Refusal(
          ErrorCode.STORAGE_UNAVAILABLE, "the host's disk has under " + leastDiskMib + " MiB free");
    }
  }
}

package dev.portfire.build;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.image.Budget;
import dev.portfire.image.Tree;
import dev.portfire.model.Bytes;
import dev.portfire.model.Disk;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Undo;
import dev.portfire.sandbox.Client;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * One build's or upload's place on the disk, what it may still write, its log, and the means to
 * stop it. Only {@link #stop} is for other threads.
 */
final class Work implements Budget, Closeable {
  private static final long LOOK_EVERY = 64 << 20;
  private static final long HEAP_STEP_MIB = 32;

  private final Path directory;
  private final long mostMib;
  private final Runnable requireDisk;
  private final LongFunction<Closeable> reserveHeap;
  private final Client.Events<TemplateInfo.BuildEvent> events;
  private final Undo held = new Undo();
  private final Set<Closeable> blocking = ConcurrentHashMap.newKeySet();
  private volatile @Nullable String stopped;
  private long spent;
  private long calls;
  private long treeBytes;
  private long treeMib = Tree.MAX_MIB;

  Work(
      Path workspace,
      long mostMib,
      Runnable requireDisk,
      LongFunction<Closeable> reserveHeap,
      Client.Events<TemplateInfo.BuildEvent> events)
      throws IOException {
    this.directory = Files.createTempDirectory(workspace, "build");
    this.mostMib = mostMib;
    this.requireDisk = requireDisk;
    this.reserveHeap = reserveHeap;
    this.events = events;
    held.own(() -> Disk.removeTree(directory));
  }

  /** A name that is free, and is gone at the end. */
  Path newFile() {
    return directory.resolve(Ids.next());
  }

  /** It is closed at the end. */
  <T extends Closeable> T hold(T resource) {
    return held.own(resource);
  }

  @Override
  public void spend(long bytes) throws IOException {
    String why = stopped;
    if (why != null) {
      throw new IOException(why);
    }
    if (bytes > (mostMib << 20) - spent) {
      throw tooLarge();
    }
    if ((spent + bytes) / LOOK_EVERY != spent / LOOK_EVERY || ++calls % 512 == 0) {
      requireDisk.run();
      giveWay();
    }
    spent += bytes;
  }

  /** Room for one tree is reserved at the start. A step that holds several may need more. */
  @Override
  public void weigh(long bytes) throws IOException {
    spend(0);
    treeBytes += bytes;
    if (treeBytes > treeMib << 20) {
      try {
        held.own(reserveHeap.apply(HEAP_STEP_MIB));
      } catch (Refusal noRoom) {
        throw new IOException(
            "the daemon's heap has no room for so many files in one step", noRoom);
      }
      treeMib += HEAP_STEP_MIB;
    }
  }

  /** No tree that was made so far is held any more. */
  void forgetTrees() {
    treeBytes = 0;
  }

  /** A virtual thread keeps its carrier for as long as it only computes and writes files. */
  @SuppressWarnings("ThreadPriorityCheck")
  private static void giveWay() {
    Thread.yield();
  }

  long mostBytes() {
    return mostMib << 20;
  }

  /** For what is written once more, or for a while. */
  void requireAtMost(long bytes) throws IOException {
    if (bytes > mostMib << 20) {
      throw tooLarge();
    }
  }

  private IOException tooLarge() {
    return new IOException(
        "it takes over "
            + mostMib
            + " MiB, which is the operator's templates.largest-mib or the tenant's quota.disk_mib");
  }

  /** Until the result is closed, a stop closes the resource, and so ends any wait for it. */
  Undo endingWith(Closeable resource) throws IOException {
    var undo = new Undo();
    blocking.add(resource);
    undo.own(() -> blocking.remove(resource));
    spend(0);
    return undo;
  }

  synchronized void stop(String why) {
    if (stopped == null) {
      stopped = why;
      blocking.forEach(resource -> Thread.startVirtualThread(() -> Undo.quietly(resource)));
    }
  }

  @Nullable String whyStopped() {
    return stopped;
  }

  void say(String text) throws IOException {
    events.send(new TemplateInfo.BuildEvent("step", text, null, null));
  }

  void show(byte[] output) throws IOException {
    if (output.length > 0) {
      events.send(new TemplateInfo.BuildEvent("output", null, Bytes.wrap(output), null));
    }
  }

  void showLine(String line) throws IOException {
    show((line + "\n").getBytes(UTF_8));
  }

  @Override
  public void close() {
    held.close();
  }
}

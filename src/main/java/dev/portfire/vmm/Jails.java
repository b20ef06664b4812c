package dev.portfire.vmm;

import dev.portfire.model.Chore;
import dev.portfire.model.Disk;
import dev.portfire.model.Ids;
import dev.portfire.model.Undo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.logging.Logger;

/** Makes this process's jails, and removes those that a dead process left. */
final class Jails {
  private static final Logger LOG = Logger.getLogger(Jails.class.getName());

  private static final Duration RETRY_EVERY = Duration.ofSeconds(2);

  private final Path directory;
  private final Owner owner;
  private final Helper helper;
  private final String kind;
  private final Predicate<String> isHeirTo;
  private final Set<Jail> live = ConcurrentHashMap.newKeySet();
  private final Chore reaper;
  private volatile boolean closed;

  /**
   * @param kind empty for VMs, and else the level of a runtime
   * @param isHeirTo the kinds of kept jails that nobody else will ask for
   */
  Jails(Path home, Owner owner, Helper helper, String kind, Predicate<String> isHeirTo)
      throws IOException {
    this.kind = kind;
    this.isHeirTo = isHeirTo;
    this.directory = Disk.privateDirectory(home.resolve("vms"));
    this.owner = owner;
    this.helper = helper;
    // A used VM must not outlive an outage of the helper.
    this.reaper =
        Chore.every(
            RETRY_EVERY,
            "removing VMs",
            () -> live.stream().filter(Jail::isClosed).forEach(Jail::close));
  }

  /**
   * The VM's manifest is a directory named ID.OWNER. One mkdir makes it, so it is never half there.
   * The helper keeps the pid and start time, where we can't forge them.
   */
  Jail create(Jail.Plan plan) throws IOException {
    String id = Ids.next();
    var jail = new Jail(id, directory.resolve(id + "." + owner.id()), helper, live::remove);
    live.add(jail);
    try (var undo = new Undo()) {
      undo.own(jail);
      if (closed) {
        throw new IOException("shutting down");
      }
      jail.launch(plan, kind);
      return undo.keep(jail);
    }
  }

  void sweep() throws IOException {
    for (Path manifest : Disk.list(directory)) {
      String[] name = manifest.getFileName().toString().split("\\.", -1);
      if (name.length == 2
          && !Files.exists(manifest.resolve(Jail.KEPT))
          && !owner.isAlive(name[1])) {
        LOG.info("removing VM " + name[0] + ", whose owner is gone");
        var orphan = new Jail(name[0], manifest, helper, live::remove);
        live.add(orphan);
        orphan.close();
      }
    }
  }

  /**
   * The VMs that earlier daemons left running on purpose. Those that are not wanted, or are of a
   * kind that has no back end now, are destroyed. Only the home's daemon may ask.
   */
  List<Jail> inherit(Set<String> wanted) throws IOException {
    List<Jail> kept = new ArrayList<>();
    for (Path manifest : Disk.list(directory)) {
      String[] name = manifest.getFileName().toString().split("\\.", -1);
      if (name.length != 2 || name[1].equals(owner.id())) {
        continue;
      }
      var jail = new Jail(name[0], manifest, helper, live::remove);
      if (jail.isKept() && isHeirTo.test(jail.kind())) {
        live.add(jail);
        if (wanted.contains(jail.id()) && jail.kind().equals(kind)) {
          kept.add(jail);
        } else {
          jail.close();
        }
      }
    }
    return kept;
  }

  /** Kills every VM that is not kept, those that are still starting included. */
  void close() {
    closed = true;
    reaper.close();
    List.copyOf(live).stream()
        .filter(jail -> jail.isClosed() || !jail.isKept())
        .forEach(Jail::close);
    Undo.quietly(helper);
  }
}

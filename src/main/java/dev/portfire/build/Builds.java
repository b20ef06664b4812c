package dev.portfire.build;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.audit.Event;
import dev.portfire.fleet.Fleet;
import dev.portfire.image.TarReader;
import dev.portfire.image.Tree;
import dev.portfire.image.Unpacking;
import dev.portfire.model.Deadline;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.model.Watchdog;
import dev.portfire.sandbox.Client;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Reservation;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Tenant;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The core's door for builds and uploads. Nothing queues. */
public final class Builds implements Closeable {
  private static final int MAX_OTHER_WORK = 16;
  private static final int MAX_OTHER_WORK_EACH = 4;
  private static final Duration TRANSFER = Duration.ofHours(1);

  /** What each kind of work holds of the daemon's heap, beside its trees. */
  private static final long STREAMS_MIB = 32;

  private static final Duration STOPPING = Duration.ofSeconds(10);

  /** Whose it is, and whether it counts as a build. */
  private record Job(String tenant, String keyId, boolean isBuild) {}

  private final Host host;
  private final BuildOptions options;
  private final Cache cache;
  private final Runnable onChange;
  private final Map<Work, Job> jobs = new HashMap<>();
  private boolean closed;
  private volatile @Nullable Fleet fleet;

  Builds(Host host, BuildOptions options, Cache cache, Runnable onChange) {
    this.host = host;
    this.options = options;
    this.cache = cache;
    this.onChange = onChange;
  }

  public void share(Fleet shared) {
    fleet = shared;
  }

  /**
   * In a fleet, all of a tenant's builds go to one host, which has its uploads and its cached
   * layers.
   *
   * @param isNew whether the call needs nothing that an earlier one left there
   */
  public void requireHere(Caller caller, boolean isNew) {
    caller.require(Scope.TEMPLATES);
    Optional.ofNullable(fleet)
        .ifPresent(
            shared ->
                shared.requirePinned("builds " + caller.tenant(), isNew, "this tenant's building"));
  }

  /** Builds, uploads and exports. */
  public synchronized int underWay() {
    return jobs.size();
  }

  /** A client that hangs up ends its build. What it had done stays in the cache. */
  public TemplateInfo build(
      Client client, BuildRequest request, Client.Events<TemplateInfo.BuildEvent> events) {
    requireHere(client.caller(), request.context() == null && request.archive() == null);
    TemplateInfo built =
        build(Order.of(client.caller(), request, host, options), client.hungUp(), events);
    try { // only now, since a client that hears it may begin the next, and needs this one's turn
      events.send(new TemplateInfo.BuildEvent("result", null, null, built));
    } catch (IOException e) {
      throw new Refusal(ErrorCode.INTERRUPTED, "it was built, but its client has gone", e);
    }
    return built;
  }

  TemplateInfo build(
      Order order, CompletableFuture<?> hungUp, Client.Events<TemplateInfo.BuildEvent> events) {
    long limitMs = order.fitting().limits().timeoutMs();
    // A shipped recipe takes no turn and no room, since a build that has both may be waiting for
    // it.
    boolean own = order.recipe().isEmpty();
    long heapMib = own ? Tree.MAX_MIB + STREAMS_MIB + order.permit().heapMib() : 0;
    try (Work work = begin(order.caller(), order.tenant(), own, heapMib, events);
        var _ =
            new Watchdog(
                Duration.ofMillis(limitMs),
                () -> work.stop("it took over its limits.timeout_ms of " + limitMs))) {
      var _ = hungUp.whenComplete((_, _) -> work.stop("its client hung up"));
      try {
        var build = new Build(host, order, work, cache);
        Stack stack = stackOf(order, build);
        work.forgetTrees();
        return TemplateInfo.of(new Publisher(host, order, build).publish(stack));
      } catch (IOException e) {
        throw new Refusal(
            ErrorCode.BUILD_FAILED, requireNonNullElse(work.whyStopped(), Text.cause(e)), e);
      }
    } catch (Refusal refusal) {
      noteFailure(order, refusal);
      throw refusal;
    } finally {
      onChange.run();
    }
  }

  private Stack stackOf(Order order, Build build) throws IOException {
    BuildRequest request = order.request();
    if (order.stages() != null) {
      if (request.context() != null) {
        build.requireUpload("context", request.context());
      }
      return order.stages().perform(build);
    }
    if (request.archive() != null) {
      return new Archive(build.upload("archive", request.archive()))
          .read(build.importer(), requireNonNullElse(request.from(), ""));
    }
    return request.from() != null
        ? build.open(request.from())
        : new Recipes(build, options.debianMirror()).make(order.recipe());
  }

  private void noteFailure(Order order, Refusal refusal) {
    Map<String, String> detail = new HashMap<>(order.source());
    detail.put("build", order.subject().runId());
    host.audit()
        .note(
            new Event(
                order.isShared() ? "" : order.tenant().name(),
                order.caller().keyId(),
                "template.built",
                order.name().name(),
                refusal.code().word(),
                detail));
  }

  /** A tar, plain or compressed. It is checked as it comes, and never unpacked. */
  public TemplateInfo.Upload upload(Caller caller, @Nullable String asked, InputStream body) {
    caller.require(Scope.TEMPLATES);
    Tenant tenant = host.tenants().visible(caller, requireNonNullElse(asked, caller.tenant()));
    requireHere(caller, true);
    try (Work work = beginTransfer(caller, tenant, false);
        var _ = work.endingWith(body);
        InputStream tar = Unpacking.withSmallWindow(body)) {
      Cache.Share share = cache.of(tenant.name(), work);
      if (share.bytes(Cache.UPLOAD) > work.mostBytes()) {
        throw new Refusal(
            ErrorCode.QUOTA_EXCEEDED,
            "this tenant's uploads of the last hour take over "
                + (work.mostBytes() >> 20)
                + " MiB");
      }
      Path file = share.write(layer -> TarReader.copy(tar, layer, false, work));
      work.counting(tar).transferTo(OutputStream.nullOutputStream());
      String id = Ids.next();
      return new TemplateInfo.Upload(id, Files.size(share.add(Cache.UPLOAD, id, file)));
    } catch (IOException e) {
      throw new Refusal(ErrorCode.INVALID_REQUEST, "the upload is refused: " + Text.cause(e), e);
    }
  }

  /** An upload or an export. One that holds a tree takes a build's turn. */
  Work beginTransfer(Caller caller, Tenant tenant, boolean holdsTree) {
    Work work = begin(caller, tenant, holdsTree, holdsTree ? Tree.MAX_MIB : STREAMS_MIB, _ -> {});
    var watchdog = new Watchdog(TRANSFER, () -> work.stop("it took over an hour"));
    work.hold(watchdog::close);
    return work;
  }

  /** Takes a place among the work under way, and its room in the heap. */
  private Work begin(
      Caller caller,
      Tenant tenant,
      boolean isBuild,
      long heapMib,
      Client.Events<TemplateInfo.BuildEvent> events) {
    host.requireDisk().run();
    try (var undo = new Undo()) {
      Work work =
          undo.own(
              new Work(
                  host.owner().workspace(),
                  Math.min(options.largestMib(), tenant.quota().diskMib()),
                  host.requireDisk(),
                  this::reserveHeap,
                  events));
      enter(work, new Job(tenant.name(), caller.keyId(), isBuild));
      work.hold(() -> leave(work));
      work.hold(reserveHeap(heapMib));
      return undo.keep(work);
    } catch (IOException e) {
      throw new Refusal(ErrorCode.STORAGE_UNAVAILABLE, "cannot begin: " + Text.cause(e), e);
    }
  }

  private Closeable reserveHeap(long mib) {
    return host.admission().reserve(null, new Reservation(0, mib, 0, 0), false);
  }

  /** One tenant never takes the last place, unless there is only one. */
  private synchronized void enter(Work work, Job job) {
    if (closed) {
      throw new Refusal(ErrorCode.NOT_STARTED, "the daemon is stopping");
    }
    int most = job.isBuild() ? options.buildsAtOnce() : MAX_OTHER_WORK;
    int mostEach = job.isBuild() ? Math.max(1, most - 1) : MAX_OTHER_WORK_EACH;
    Predicate<Job> alike = other -> other.isBuild() == job.isBuild();
    if (jobs.values().stream().filter(alike).count() >= most
        || jobs.values().stream()
                .filter(alike.and(other -> other.tenant().equals(job.tenant())))
                .count()
            >= mostEach) {
      throw new Refusal(
          ErrorCode.NO_ROOM,
          "this host does "
              + most
              + (job.isBuild() ? " builds and exports" : " uploads")
              + " at once, and "
              + mostEach
              + " for any one tenant");
    }
    jobs.put(work, job);
  }

  private synchronized void leave(Work work) {
    jobs.remove(work);
  }

  private synchronized boolean stop(Predicate<Job> doomed, String why) {
    jobs.forEach(
        (work, job) -> {
          if (doomed.test(job)) {
            work.stop(why);
          }
        });
    return !jobs.isEmpty();
  }

  public void stopThoseOfKey(String keyId) {
    stop(job -> job.keyId().equals(keyId), "its key was revoked");
  }

  public void stopThoseOfTenant(String tenant) {
    stop(job -> job.tenant().equals(tenant), "its tenant's work was halted");
  }

  @Override
  public void close() throws IOException {
    synchronized (this) {
      closed = true;
    }
    for (var deadline = Deadline.in(STOPPING);
        stop(_ -> true, "the daemon is stopping") && !deadline.hasPassed(); ) {
      Waits.sleep(Duration.ofMillis(20));
    }
  }
}

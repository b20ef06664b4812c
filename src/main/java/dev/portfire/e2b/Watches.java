package dev.portfire.e2b;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.model.Chore;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Waits;
import dev.portfire.model.Watchdog;
import dev.portfire.sandbox.Client;
import dev.portfire.sandbox.FileInfo;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Watches on directories: as streams, and as queues for clients that poll. */
final class Watches {
  private static final Duration UNPOLLED = Duration.ofMinutes(10);
  private static final Duration TO_START = Duration.ofMinutes(2);
  private static final int MAX_QUEUED_BYTES = 4 << 20;
  private static final Map<String, String> TYPES =
      Map.of(
          "created", "CREATE", "written", "WRITE", "removed", "REMOVE", "renamed", "RENAME",
          "changed", "CHMOD");

  private record Order(FileInfo.TreeRequest request, boolean withEntries) {}

  private final Sandboxes sandboxes;
  private final ByteBudget budget;

  /** By the sandbox's id and their own. Each counts as a call under way in its sandbox. */
  private final Map<List<String>, Polled> polled = new ConcurrentHashMap<>();

  Watches(Sandboxes sandboxes, ByteBudget budget) {
    this.sandboxes = sandboxes;
    this.budget = budget;
  }

  List<Endpoint> endpoints() {
    return List.of(
        Endpoint.rpc(FileCalls.SERVICE, "WatchDir", Door.RPC_STREAM, this::stream),
        Endpoint.rpc(FileCalls.SERVICE, "CreateWatcher", Door.RPC, this::create),
        Endpoint.rpc(
            FileCalls.SERVICE,
            "GetWatcherEvents",
            Door.RPC,
            call -> call.send(200, Map.of("events", find(call).take()))),
        Endpoint.rpc(
            FileCalls.SERVICE,
            "RemoveWatcher",
            Door.RPC,
            call -> {
              find(call).remove();
              call.send(200, Map.of());
            }));
  }

  private static Order orderOf(Call call, Asked asked) {
    var order =
        new Order(
            new FileInfo.TreeRequest(
                call.id(),
                call.at(asked.text("path"), null).path(),
                call.user(),
                asked.flag("recursive")),
            asked.flag("includeEntry", false));
    var _ = asked.flag("allowNetworkMounts"); // a guest has none
    asked.done();
    return order;
  }

  private void watch(
      Client client, Order order, Chore.Work started, Client.Events<ObjectNode> events) {
    FileInfo.TreeRequest request = order.request();
    sandboxes
        .files()
        .watch(
            client,
            request,
            event -> {
              if (event.type().equals("started")) {
                started.run();
                return;
              }
              String type = TYPES.get(event.type());
              if (type == null) {
                throw new Refusal(
                    ErrorCode.QUEUE_FULL, "the changes came too fast, and some were lost");
              }
              ObjectNode view =
                  Call.object().put("name", event.name()).put("type", "EVENT_TYPE_" + type);
              if (order.withEntries() && !type.matches("REMOVE|RENAME")) {
                var place =
                    new FileInfo.AtPath(
                        request.id(), request.path() + "/" + event.name(), request.user());
                var once = new Client(client.caller(), client.memory(), new CompletableFuture<>());
                FileCalls.unlessMissing(() -> sandboxes.entries().describe(once, place))
                    .ifPresent(entry -> view.set("entry", FileCalls.viewOf(entry)));
              }
              events.send(view);
            });
  }

  private void stream(Call call) throws IOException {
    Order order = orderOf(call, Frames.first(call));
    Frames.serve(
        call,
        Map.of("keepalive", Map.of()),
        (client, frames) ->
            watch(
                client,
                order,
                () -> frames.send(Map.of("start", Map.of())),
                event -> frames.send(Map.of("filesystem", event))));
  }

  private void create(Call call) throws IOException {
    Order order = orderOf(call, call.body());
    var watcher = new Polled(List.of(call.id(), Ids.next()), call.caller());
    Thread.startVirtualThread(() -> watcher.run(order));
    Optional<Refusal> failure = Waits.get(watcher.started, TO_START, "the watch's start");
    if (failure.isPresent()) {
      watcher.remove();
      throw failure.get();
    }
    call.send(200, Map.of("watcherId", watcher.key.getLast()));
  }

  private Polled find(Call call) throws IOException {
    Asked asked = call.body();
    String id = asked.required("watcherId");
    asked.done();
    return Optional.ofNullable(polled.get(List.of(call.id(), id)))
        .orElseThrow(() -> Refusal.notFound("watcher", id));
  }

  /** A failure is told after the events that came before it. */
  private final class Polled {
    final List<String> key;
    final Client client;
    final CompletableFuture<Optional<Refusal>> started = new CompletableFuture<>();
    private final CompletableFuture<Boolean> removed = new CompletableFuture<>();
    private final List<ObjectNode> queue = new ArrayList<>();
    private long bytes;
    private @Nullable Refusal failure;
    private Watchdog expiry;

    Polled(List<String> key, Caller caller) {
      this.key = key;
      client = new Client(caller, budget.open(caller.tenant()), removed);
      expiry = new Watchdog(UNPOLLED, this::remove);
      polled.put(key, this);
    }

    void run(Order order) {
      try {
        watch(client, order, () -> started.complete(Optional.empty()), this::add);
      } catch (RuntimeException e) {
        Refusal refusal = Refusal.from(e);
        synchronized (this) {
          failure = refusal;
        }
        started.complete(Optional.of(refusal));
      }
    }

    private synchronized void add(ObjectNode event) {
      long more = 8L * event.toString().length();
      bytes += more;
      if (bytes > MAX_QUEUED_BYTES || removed.isDone()) {
        throw new Refusal(
            ErrorCode.QUEUE_FULL, "too many changes were left unread, so the watch has ended");
      }
      client.memory().grow(more);
      queue.add(event);
    }

    synchronized List<ObjectNode> take() {
      if (queue.isEmpty() && failure != null) {
        throw failure;
      }
      expiry.close();
      expiry = new Watchdog(UNPOLLED, this::remove);
      List<ObjectNode> events = List.copyOf(queue);
      queue.clear();
      bytes = 0;
      client.memory().close();
      return events;
    }

    synchronized void remove() {
      polled.remove(key);
      expiry.close();
      removed.complete(true);
      client.memory().close();
    }
  }
}

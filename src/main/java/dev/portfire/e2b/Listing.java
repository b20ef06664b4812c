package dev.portfire.e2b;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.Refusal;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.SandboxQuery;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.store.Rows;
import java.io.IOException;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Lists sandboxes by filters, and in an order, that the core's pages lack. */
record Listing(Sandboxes sandboxes) {
  List<Endpoint> endpoints() {
    return List.of(Endpoint.control("ListSandboxes", "GET /v2/sandboxes", this::list));
  }

  /** The SDKs escape each name and value twice before they join them. */
  static Map<String, String> metadataOf(String filter) {
    Map<String, String> pairs = new HashMap<>();
    for (String pair : filter.isEmpty() ? new String[0] : filter.split("&", -1)) {
      String[] parts = pair.replace('+', ' ').split("=", -1);
      if (parts.length != 2) {
        throw Refusal.invalid("metadata", "must be pairs like name=value, joined by &");
      }
      pairs.put(
          Endpoint.unescape(Endpoint.unescape(parts[0])),
          Endpoint.unescape(Endpoint.unescape(parts[1])));
    }
    return pairs;
  }

  private static Predicate<SandboxInfo> filterOf(Asked query) {
    List<String> states =
        List.of(requireNonNullElse(query.text("state"), "running,paused").split(",", -1));
    if (!Set.of("running", "paused").containsAll(states)) {
      throw Refusal.invalid("state", "must be running, paused or both");
    }
    String template = query.text("template");
    Instant since = timeOf(query.text("startedAfter"));
    return sandbox ->
        states.contains(sandbox.state().word())
            && !sandbox.metadata().containsKey(Porters.KEY)
            && !sandbox.createdAt().isBefore(since)
            && (template == null
                || TemplateCalls.ours(template).equalsIgnoreCase(Views.templateOf(sandbox)));
  }

  private static Instant timeOf(@Nullable String text) {
    try {
      return text == null ? Instant.MIN : Instant.parse(text);
    } catch (DateTimeParseException e) {
      throw Refusal.invalid("startedAfter", "must be a time, as RFC 3339 has it");
    }
  }

  private static String cursorOf(SandboxInfo sandbox) {
    return Rows.cursor(sandbox.createdAt(), sandbox.id());
  }

  private void list(Call call) throws IOException {
    Asked query = call.query();
    Map<String, String> metadata = metadataOf(requireNonNullElse(query.text("metadata"), ""));
    Predicate<SandboxInfo> wanted = filterOf(query);
    long most = query.number("limit", 100, 1, 100);
    String token = query.text("nextToken");
    String order = requireNonNullElse(query.text("order"), "desc");
    if (!order.matches("asc|desc")) {
      throw Refusal.invalid("order", "must be asc or desc");
    }
    query.done();
    boolean rising = order.equals("asc");
    List<SandboxInfo> page = new ArrayList<>();
    String cursor = rising ? null : token;
    do {
      var found =
          sandboxes.list(
              call.caller(),
              new SandboxQuery(call.caller().tenant(), null, metadata, null, cursor));
      found.sandboxes().stream()
          .filter(wanted)
          .filter(sandbox -> !rising || token == null || cursorOf(sandbox).compareTo(token) > 0)
          .forEach(rising ? page::addFirst : page::add);
      page.subList((int) Math.min(page.size(), most + 1), page.size()).clear();
      cursor = found.nextCursor();
    } while (cursor != null && (rising || page.size() <= most));
    if (page.size() > most) {
      page.removeLast();
      call.parley().setHeader("X-Next-Token", cursorOf(page.getLast()));
    }
    call.send(200, page.stream().map(Views::info).toList());
  }
}

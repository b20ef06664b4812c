package dev.portfire.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.build.BuildRequest;
import dev.portfire.build.TemplateInfo;
import dev.portfire.build.Templates;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.sandbox.Client;
import dev.portfire.template.Reference;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One build, from its announcement until its client has read the last of its log. */
final class TemplateBuild {
  private static final int MAX_LOG_CHARACTERS = 1 << 20;
  private static final int MAX_LINE = 2000;

  private record Line(Instant at, String level, String text) {}

  final String id = UUID.randomUUID().toString();
  final Instant announcedAt = Instant.now();
  final String tenant;
  final String name;

  /** The ids of uploads, by the SDK's hashes of their files. */
  final Map<String, String> uploads = new ConcurrentHashMap<>();

  private final List<String> tags;
  private final Map<String, String> sizes = new TreeMap<>();
  private final BuildRequest.BuildLimits limits;
  private final List<Line> log = new ArrayList<>();
  private long logged;
  private String status = "waiting";
  private @Nullable ObjectNode reason;

  TemplateBuild(String tenant, Asked asked) {
    this.tenant = tenant;
    Reference named = Reference.parse("name", asked.required(asked.has("name") ? "name" : "alias"));
    name = named.name();
    List<String> all =
        Stream.concat(
                Stream.of(named.tag()).filter(tag -> !tag.isEmpty()), asked.texts("tags").stream())
            .map(tag -> Reference.word("tags", tag))
            .distinct()
            .toList();
    tags = all.isEmpty() ? List.of(TemplateCalls.USUAL_TAG) : all;
    Long cores = asked.number("cpuCount");
    Long memory = asked.number("memoryMB");
    Optional.ofNullable(cores).ifPresent(number -> sizes.put(Steps.CORES, number.toString()));
    Optional.ofNullable(memory).ifPresent(number -> sizes.put(Steps.MEMORY, number.toString()));
    limits = new BuildRequest.BuildLimits(null, memory, Creating.times(100, cores), null);
    asked.done();
  }

  Map<String, String> sizes() {
    return sizes;
  }

  ObjectNode announcement() {
    ObjectNode view = Call.object().put("templateID", name).put("buildID", id).put("public", false);
    Stream.of("aliases", "names").forEach(field -> view.putArray(field).add(name));
    return view.set("tags", Call.tree(tags));
  }

  synchronized boolean is(String wanted) {
    return status.equals(wanted);
  }

  /** It goes on whatever its client does. */
  synchronized void start(Templates templates, Client client, Steps steps) {
    if (!is("waiting")) {
      throw new Refusal(ErrorCode.ALREADY_EXISTS, "that build has been started already");
    }
    status = "building";
    Thread.startVirtualThread(
        () -> {
          try {
            BuildRequest request =
                steps.request(name + ":" + TemplateCalls.ourTag(tags.getFirst()), limits);
            TemplateInfo built = templates.builds().build(client, request, this::note);
            TemplateCalls.tag(templates, client.caller(), built, tags.subList(1, tags.size()));
            end("ready", null);
          } catch (RuntimeException e) {
            String message = Refusal.from(e).getMessage();
            end("error", Call.object().put("message", message).put("step", steps.stepOf(message)));
          }
        });
  }

  private synchronized void end(String outcome, @Nullable ObjectNode why) {
    status = outcome;
    reason = why;
  }

  private synchronized void note(TemplateInfo.BuildEvent event) {
    String text =
        event.dataBase64() != null
            ? new String(event.dataBase64().array(), UTF_8)
            : requireNonNullElse(event.text(), "");
    for (String line : text.lines().filter(each -> !each.isBlank()).toList()) {
      if (logged <= MAX_LOG_CHARACTERS) {
        logged += Math.min(line.length(), MAX_LINE) + 100;
        log.add(
            logged <= MAX_LOG_CHARACTERS
                ? new Line(Instant.now(), "info", Text.printable(line, MAX_LINE))
                : new Line(Instant.now(), "warn", "the rest of the log is dropped"));
      }
    }
  }

  synchronized ObjectNode status(long offset, long most) {
    ObjectNode view =
        Call.object().put("templateID", name).put("buildID", id).put("status", status);
    ArrayNode texts = view.putArray("logs");
    ArrayNode entries = view.putArray("logEntries");
    for (Line line : log.stream().skip(offset).limit(most).toList()) {
      texts.add(line.text());
      entries
          .addObject()
          .put("timestamp", line.at().toString())
          .put("level", line.level())
          .put("message", line.text());
    }
    return reason == null ? view : view.set("reason", reason);
  }
}

package dev.portfire.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.build.TemplateInfo;
import dev.portfire.build.Templates;
import dev.portfire.gate.Named;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.template.Reference;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/** Templates and their tags. A template's id is its name. */
record TemplateCalls(Templates templates, Sandboxes sandboxes) {
  /** E2B's name for the tag {@code latest}. */
  static final String USUAL_TAG = "default";

  List<Endpoint> endpoints() {
    return List.of(
        Endpoint.control("FindTemplate", "GET /templates/aliases/*", this::find),
        Endpoint.control("TagTemplate", "POST /templates/tags", this::tag),
        Endpoint.control("UntagTemplate", "DELETE /templates/tags", this::untag),
        Endpoint.control("ListTags", "GET /templates/*/tags", this::listTags),
        Endpoint.control("ListTemplates", "GET /v2/templates", this::list),
        Endpoint.control("DeleteTemplate", "DELETE /templates/*", this::delete));
  }

  static String ours(String name) {
    return name.replaceFirst("(?i):" + USUAL_TAG + "$", "");
  }

  static String ourTag(String tag) {
    return tag.equalsIgnoreCase(USUAL_TAG) ? Reference.LATEST : tag;
  }

  private static String buildOf(TemplateInfo version) {
    return UUID.nameUUIDFromBytes(version.digest().getBytes(UTF_8)).toString();
  }

  private List<TemplateInfo> versionsOf(Call call) {
    List<TemplateInfo> all =
        templates
            .list(call.caller(), new TemplateInfo.TemplateQuery(null, call.id().split(":", 2)[0]))
            .templates();
    if (all.isEmpty()) {
      throw Refusal.notFound("template", call.id());
    }
    return all;
  }

  private void find(Call call) throws IOException {
    TemplateInfo found =
        call.id().contains(":")
            ? templates.get(call.caller(), new Named(null, ours(call.id())))
            : versionsOf(call).getFirst();
    call.send(
        200, Call.object().put("templateID", found.name()).put("public", found.tenant() == null));
  }

  private void tag(Call call) throws IOException {
    Asked asked = call.body();
    TemplateInfo target =
        templates.get(call.caller(), new Named(null, ours(asked.required("target"))));
    List<String> tags = asked.texts("tags");
    asked.done();
    tags.forEach(tag -> Reference.word("tags", tag));
    tag(templates, call.caller(), target, tags);
    call.send(201, Map.of("tags", tags, "buildID", buildOf(target)));
  }

  static void tag(Templates templates, Caller caller, TemplateInfo version, List<String> tags) {
    tags.forEach(
        tag ->
            templates.tag(
                caller,
                new TemplateInfo.TagRequest(
                    version.name() + "@" + version.digest(), null, ourTag(tag))));
  }

  private void untag(Call call) throws IOException {
    Asked asked = call.body();
    String name = Reference.word("name", asked.required("name"));
    List<String> tags = asked.texts("tags");
    asked.done();
    tags.forEach(tag -> templates.delete(call.caller(), new Named(null, name + ":" + ourTag(tag))));
    call.done();
  }

  private void listTags(Call call) throws IOException {
    ArrayNode all = Call.object().arrayNode();
    for (TemplateInfo version : versionsOf(call)) {
      for (String tag : version.tags()) {
        all.addObject()
            .put("tag", tag.equals(Reference.LATEST) ? USUAL_TAG : tag)
            .put("buildID", buildOf(version))
            .put("createdAt", version.createdAt().toString());
      }
    }
    call.send(200, all);
  }

  /** All come in one page. */
  private void list(Call call) throws IOException {
    Asked query = call.query();
    var _ = query.number("limit");
    query.done();
    SandboxInfo.SandboxLimits usual = sandboxes.options().builtIn();
    Map<String, ObjectNode> byName = new LinkedHashMap<>();
    for (TemplateInfo each :
        templates.list(call.caller(), new TemplateInfo.TemplateQuery(null, null)).templates()) {
      Asked sizes = Asked.ofQuery(each.env());
      ObjectNode view =
          Call.object()
              .put("templateID", each.name())
              .put("buildID", buildOf(each))
              .put("buildStatus", "ready")
              .put(
                  "cpuCount",
                  requireNonNullElse(sizes.number(Steps.CORES), usual.cpuPercent() / 100))
              .put("memoryMB", requireNonNullElse(sizes.number(Steps.MEMORY), usual.memoryMib()))
              .put("diskSizeMB", usual.diskMib())
              .put("public", each.tenant() == null)
              .put("createdAt", each.createdAt().toString())
              .put("updatedAt", each.createdAt().toString())
              .put("envdVersion", Views.ENVD_VERSION)
              .putNull("createdBy")
              .putNull("lastSpawnedAt")
              .putNull("spawnCount")
              .putNull("buildCount");
      Stream.of("aliases", "names").forEach(field -> view.putArray(field).add(each.name()));
      byName.putIfAbsent(each.name(), view);
    }
    call.send(200, byName.values());
  }

  private void delete(Call call) throws IOException {
    var named = new Named(null, ours(call.id()));
    if (Storage.snapshotNamed(sandboxes, call.caller(), ours(call.id())).isPresent()) {
      sandboxes.snapshots().delete(call.caller(), named);
    } else if (Reference.tryParse(ours(call.id())).isPresent()
        && call.caller().has(Scope.TEMPLATES)) {
      templates.delete(call.caller(), named);
    } else {
      throw Refusal.notFound("snapshot", call.id());
    }
    call.done();
  }
}

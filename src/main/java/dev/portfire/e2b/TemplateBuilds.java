package dev.portfire.e2b;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.portfire.build.TemplateInfo;
import dev.portfire.build.Templates;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.sandbox.Client;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * E2B's builds take several calls. What lies between those is in memory, and ends with the daemon.
 */
final class TemplateBuilds {
  private static final int KEPT_PER_TENANT = 16;
  private static final int MAX_UPLOADS = 200;

  private final Templates templates;
  private final Passes passes;
  private final ByteBudget budget;
  private final Cache<String, TemplateBuild> builds =
      CacheBuilder.newBuilder().expireAfterAccess(Duration.ofHours(2)).build();

  TemplateBuilds(Templates templates, Passes passes, ByteBudget budget) {
    this.templates = templates;
    this.passes = passes;
    this.budget = budget;
  }

  List<Endpoint> endpoints() {
    return List.of(
        Endpoint.control("AnnounceBuild", "POST /v3/templates", this::announce),
        Endpoint.control("GetUploadUrl", "GET /templates/*/files/*", this::offerUpload),
        Endpoint.of("PutUpload", Door.UPLOAD, "PUT /templates/*/files/*", this::upload),
        Endpoint.control("BuildTemplate", "POST /v2/templates/*/builds/*", this::start),
        Endpoint.control("GetBuildStatus", "GET /templates/*/builds/*/status", this::status));
  }

  /** Oldest first. */
  private List<TemplateBuild> all(Caller caller) {
    caller.require(Scope.TEMPLATES);
    return builds.asMap().values().stream()
        .filter(build -> build.tenant.equals(caller.tenant()))
        .sorted(Comparator.comparing(build -> build.announcedAt))
        .toList();
  }

  private void announce(Call call) throws IOException {
    templates.builds().requireHere(call.caller(), true);
    var build = new TemplateBuild(call.caller().tenant(), call.body());
    synchronized (this) {
      List<TemplateBuild> kept = all(call.caller());
      kept.stream()
          .filter(old -> !old.is("building"))
          .limit(Math.max(0, kept.size() + 1 - KEPT_PER_TENANT))
          .forEach(old -> builds.invalidate(old.id));
      builds.put(build.id, build);
    }
    call.send(202, build.announcement());
  }

  /** The upload's address names no build. */
  private List<TemplateBuild> waiting(Call call) {
    List<TemplateBuild> found =
        all(call.caller()).stream()
            .filter(build -> build.name.equals(call.id()) && build.is("waiting"))
            .toList();
    if (found.isEmpty()) {
      templates.builds().requireHere(call.caller(), false);
      throw Refusal.notFound("waiting build of", call.id());
    }
    if (!call.parts().getLast().matches("\\w{1,128}")
        || found.getLast().uploads.size() >= MAX_UPLOADS) {
      throw Refusal.invalid(
          "hash", "must be up to 128 letters and digits, and a build may have " + MAX_UPLOADS);
    }
    return found;
  }

  private void offerUpload(Call call) throws IOException {
    boolean present =
        waiting(call).stream().allMatch(build -> build.uploads.containsKey(call.parts().getLast()));
    String url =
        call.parley().origin()
            + call.parley().path()
            + "?pass="
            + passes.forUpload(call, call.parts());
    call.send(201, Call.object().put("present", present).put("url", url));
  }

  private void upload(Call call) throws IOException {
    List<TemplateBuild> takers = waiting(call);
    String id = templates.builds().upload(call.caller(), null, call.parley().body()).id();
    takers.forEach(build -> build.uploads.put(call.parts().getLast(), id));
    call.send(200, Map.of());
  }

  private TemplateBuild find(Call call) {
    call.caller().require(Scope.TEMPLATES);
    return Optional.ofNullable(builds.getIfPresent(call.parts().getLast()))
        .filter(
            build -> build.tenant.equals(call.caller().tenant()) && build.name.equals(call.id()))
        .orElseThrow(
            () -> {
              templates.builds().requireHere(call.caller(), false);
              return Refusal.notFound("build", call.parts().getLast());
            });
  }

  private void start(Call call) throws IOException {
    TemplateBuild build = find(call);
    Caller caller = call.caller();
    var steps =
        new Steps(
            call.body(),
            build.sizes(),
            hash ->
                Optional.ofNullable(build.uploads.get(hash))
                    .orElseThrow(
                        () -> Refusal.invalid("filesHash", Text.quote(hash) + " was not uploaded")),
            name ->
                templates
                    .list(caller, new TemplateInfo.TemplateQuery(null, name.split("[:@]", 2)[0]))
                    .templates()
                    .stream()
                    .map(TemplateInfo::user)
                    .findFirst());
    build.start(
        templates,
        new Client(caller, budget.open(caller.tenant()), new CompletableFuture<>()),
        steps);
    call.send(202, Map.of());
  }

  private void status(Call call) throws IOException {
    Asked query = call.query();
    long offset = query.number("logsOffset", 0, 0, Integer.MAX_VALUE);
    long most = query.number("limit", 100, 1, 100);
    query.done();
    call.send(200, find(call).status(offset, most));
  }
}

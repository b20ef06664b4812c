package dev.portfire.e2b;

import static java.util.Objects.requireNonNull;

import dev.portfire.api.Core;
import dev.portfire.api.Dialect;
import dev.portfire.api.Parley;
import dev.portfire.build.Templates;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.sandbox.Sandboxes;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the endpoint of a call from one of E2B's clients. */
@Singleton
final class E2b implements Dialect {
  private static final Pattern OURS =
      Pattern.compile(
          "/(v2|v3|sandboxes|snapshots|templates|volumes|volumecontent|secrets|health|files|envs"
              + "|execute|contexts|process\\.Process|filesystem\\.Filesystem)(/.*)?");

  private final Passes passes;
  private final List<Endpoint> endpoints;

  E2b(Core core) {
    Sandboxes sandboxes = requireNonNull(core.sandboxes());
    Templates templates = requireNonNull(core.templates());
    passes = new Passes(core.keys(), sandboxes);
    var views = new Views(sandboxes, passes);
    var porters = new Porters(sandboxes, core.runs().gate());
    endpoints =
        Stream.of(
                new Creating(sandboxes, templates, core.runs().gate(), views, porters).endpoints(),
                new Control(sandboxes, core.runs().gate(), views).endpoints(),
                new Listing(sandboxes).endpoints(),
                new Meters(sandboxes).endpoints(),
                new Storage(sandboxes, passes, porters).endpoints(),
                new VolumeFiles(sandboxes, porters).endpoints(),
                new TemplateCalls(templates, sandboxes).endpoints(),
                new TemplateBuilds(templates, passes, core.budget()).endpoints(),
                new ProcessCalls(sandboxes).endpoints(),
                new FileCalls(sandboxes).endpoints(),
                new Watches(sandboxes, core.budget()).endpoints(),
                new Transfers(sandboxes).endpoints(),
                new Interpreter(sandboxes).endpoints())
            .flatMap(List::stream)
            .toList();
  }

  @Override
  public boolean claims(String path) {
    return OURS.matcher(path).matches();
  }

  private Optional<Endpoint> find(Parley call) {
    return endpoints.stream().filter(each -> each.isFor(call.method(), call.path())).findFirst();
  }

  @Override
  public void serve(Parley parley) throws IOException {
    Optional<Endpoint> found = find(parley);
    if (found.isEmpty()) {
      throw Refusal.of(
          ErrorCode.METHOD_NOT_ALLOWED,
          Text.printable(parley.method() + " " + parley.path(), 200),
          "is not supported by Portfire");
    }
    Endpoint endpoint = found.get();
    parley.isFor("E2b" + endpoint.name());
    List<String> parts = endpoint.partsOf(parley.path());
    endpoint.handler().serve(new Call(parley, parts, passes.admit(parley, endpoint.door(), parts)));
  }

  @Override
  public void refuse(Parley call, Refusal refusal) throws IOException {
    Errors.send(call, find(call).map(Endpoint::door).orElse(Door.CONTROL), refusal);
  }
}

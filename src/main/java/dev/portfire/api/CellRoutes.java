package dev.portfire.api;

import dev.portfire.sandbox.CellRequest;
import dev.portfire.sandbox.CellResult;
import dev.portfire.sandbox.Cells;
import dev.portfire.sandbox.Client;
import java.util.List;

/** The operations of the code interpreter. */
final class CellRoutes {
  private static final String CONTEXTS = "/v1/sandboxes/{id}/contexts";

  static final List<Route<?, ?>> ALL =
      List.of(
          new Route<>(
              "RunCell",
              "POST",
              "/v1/sandboxes/{id}/cells",
              "Runs code in a context, and waits for its end.",
              CellRequest.class,
              CellResult.class,
              (call, request) -> call.sandboxes().cells().run(call.client(), request)),
          Route.events(
              "StreamCell",
              "POST",
              "/v1/sandboxes/{id}/cells",
              "Runs code in a context, with its output as it comes.",
              CellRequest.class,
              CellResult.CellEvent.class,
              (call, request) ->
                  call.sandboxes().cells().stream(call.client(), request, call.wires()::send)),
          new Route<>(
              "CreateContext",
              "POST",
              CONTEXTS,
              "Makes a context beside the default ones.",
              CellRequest.ContextRequest.class,
              CellResult.CodeContext.class,
              (call, request) -> call.sandboxes().cells().create(call.client(), request)),
          new Route<>(
              "ListContexts",
              "GET",
              CONTEXTS,
              "Lists a sandbox's contexts.",
              Routes.ById.class,
              CellResult.ContextList.class,
              (call, request) -> call.sandboxes().cells().list(call.client(), request.id())),
          onContext(
              "InterruptContext",
              "POST",
              "/interrupt",
              "Interrupts its cell, and keeps its state.",
              Cells::interrupt),
          onContext(
              "RestartContext",
              "POST",
              "/restart",
              "Ends its cell, and forgets its state.",
              Cells::restart),
          onContext(
              "DeleteContext",
              "DELETE",
              "",
              "Deletes it. A default one is only restarted.",
              Cells::delete));

  private interface Action {
    CellResult.CodeContext take(Cells cells, Client client, CellRequest.AtContext at);
  }

  private CellRoutes() {}

  private static Route<?, ?> onContext(
      String name, String method, String verb, String summary, Action action) {
    return new Route<>(
        name,
        method,
        CONTEXTS + "/{context}" + verb,
        summary,
        CellRequest.AtContext.class,
        CellResult.CodeContext.class,
        (call, at) -> action.take(call.sandboxes().cells(), call.client(), at));
  }
}

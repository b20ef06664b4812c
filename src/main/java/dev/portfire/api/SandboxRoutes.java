package dev.portfire.api;

import dev.portfire.sandbox.Ports;
import dev.portfire.sandbox.SandboxInfo;
import dev.portfire.sandbox.SandboxQuery;
import dev.portfire.sandbox.SandboxRequest;
import java.util.List;

/** The operations on sandboxes' lives. */
final class SandboxRoutes {
  static final List<Route<?, ?>> ALL =
      List.of(
          new Route<>(
              "CreateSandbox",
              "POST",
              "/v1/sandboxes",
              "Makes a sandbox.",
              SandboxRequest.class,
              SandboxInfo.class,
              (call, request) -> call.sandboxes().create(call.caller(), request)),
          new Route<>(
              "ListSandboxes",
              "GET",
              "/v1/sandboxes",
              "Lists sandboxes, newest first.",
              SandboxQuery.class,
              SandboxInfo.SandboxList.class,
              (call, request) -> call.sandboxes().list(call.caller(), request)),
          new Route<>(
              "GetSandbox",
              "GET",
              "/v1/sandboxes/{id}",
              "Where a sandbox stands.",
              Routes.ById.class,
              SandboxInfo.class,
              (call, request) -> call.sandboxes().get(call.caller(), request.id())),
          new Route<>(
              "UpdateSandbox",
              "POST",
              "/v1/sandboxes/{id}",
              "Changes its time, its metadata or its network.",
              SandboxRequest.SandboxUpdate.class,
              SandboxInfo.class,
              (call, request) -> call.sandboxes().update(call.caller(), request)),
          new Route<>(
              "KillSandbox",
              "DELETE",
              "/v1/sandboxes/{id}",
              "Ends it, and destroys all that it has but its volumes.",
              Routes.ById.class,
              SandboxInfo.class,
              (call, request) -> call.sandboxes().kill(call.caller(), request.id())),
          new Route<>(
              "PauseSandbox",
              "POST",
              "/v1/sandboxes/{id}/pause",
              "Saves it, and frees its memory.",
              SandboxRequest.PauseRequest.class,
              SandboxInfo.class,
              (call, request) -> call.sandboxes().pause(call.caller(), request)),
          new Route<>(
              "ResumeSandbox",
              "POST",
              "/v1/sandboxes/{id}/resume",
              "Lets it run again, under the present policy.",
              SandboxRequest.ResumeRequest.class,
              SandboxInfo.class,
              (call, request) -> call.sandboxes().resume(call.caller(), request)),
          new Route<>(
              "ResetSandbox",
              "POST",
              "/v1/sandboxes/{id}/reset",
              "Returns it to its template, or to a snapshot.",
              SandboxRequest.ResetRequest.class,
              SandboxInfo.class,
              (call, request) -> call.sandboxes().reset(call.caller(), request)),
          new Route<>(
              "ForkSandbox",
              "POST",
              "/v1/sandboxes/{id}/fork",
              "Makes independent copies of it.",
              SandboxRequest.ForkRequest.class,
              SandboxInfo.SandboxList.class,
              (call, request) -> call.sandboxes().fork(call.caller(), request)),
          new Route<>(
              "GetSandboxUsage",
              "GET",
              "/v1/sandboxes/{id}/usage",
              "What it uses now.",
              Routes.ById.class,
              SandboxInfo.SandboxUsage.class,
              (call, request) -> call.sandboxes().usage(call.caller(), request.id())),
          new Route<>(
              "GetPort",
              "GET",
              "/v1/sandboxes/{id}/ports/{port}",
              "The address and the token of one of its HTTP ports.",
              Ports.PortRequest.class,
              Ports.PortAccess.class,
              (call, request) -> call.sandboxes().ports().get(call.caller(), request)),
          new Route<>(
              "HaltTenant",
              "POST",
              "/v1/tenants/{name}/halt",
              "Cancels a tenant's runs, and kills its running sandboxes.",
              SandboxRequest.HaltRequest.class,
              SandboxInfo.Halted.class,
              (call, request) -> call.sandboxes().halts().halt(call.caller(), request)));

  private SandboxRoutes() {}
}

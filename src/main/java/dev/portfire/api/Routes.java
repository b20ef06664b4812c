package dev.portfire.api;

import dev.portfire.audit.AuditQuery;
import dev.portfire.model.Bytes;
import dev.portfire.run.IsolationList;
import dev.portfire.run.Metering;
import dev.portfire.run.PoolStatus;
import dev.portfire.run.RunQuery;
import dev.portfire.run.RunRequest;
import dev.portfire.run.RunResult;
import dev.portfire.tenant.ApiKey;
import dev.portfire.tenant.Tenant;
import java.util.List;
import java.util.stream.Stream;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Every operation but those that start and feed a run, which are in {@link RestApi} and {@link
 * GrpcRuns}.
 */
public final class Routes {
  /** A request, or a reply, with no fields. */
  @Schema
  public record Nothing() {}

  /** A piece of a download, in gRPC. */
  @Schema
  public record Chunk(Bytes dataBase64) {}

  /** Names a run, a sandbox or an approval. */
  @Schema(additionalProperties = Schema.False.class)
  public record ById(@Nullable String id) {}

  /** Names a tenant. */
  @Schema
  public record ByName(@Nullable String name) {}

  /** Whose are wanted: the caller's own by default. */
  @Schema
  public record OfTenant(@Nullable String tenant) {}

  private static final List<Route<?, ?>> OWN =
      List.of(
          new Route<>(
              "ListRuns",
              "GET",
              "/v1/runs",
              "Lists runs, newest first, without their output.",
              RunQuery.class,
              RunQuery.RunPage.class,
              (call, query) -> call.core().records().list(call.caller(), query)),
          new Route<>(
              "GetRun",
              "GET",
              "/v1/runs/{id}",
              "Where a run stands, with its output if that was stored.",
              RunQuery.GetRunRequest.class,
              RunResult.class,
              (call, run) -> call.core().records().get(call.caller(), run, call.memory())),
          new Route<>(
              "GetStoredRequest",
              "GET",
              "/v1/runs/{id}/request",
              "The request of a stored run.",
              ById.class,
              RunRequest.class,
              (call, run) -> call.core().records().request(call.caller(), run.id(), call.memory())),
          new Route<>(
              "CancelRun",
              "POST",
              "/v1/runs/{id}/cancel",
              "Cancels a run, unless it is over.",
              ById.class,
              RunResult.class,
              (call, run) -> call.core().records().cancel(call.caller(), run.id())),
          new Route<>(
              "DeleteRun",
              "DELETE",
              "/v1/runs/{id}",
              "Deletes the record, code and output of a run that is over.",
              ById.class,
              RunResult.class,
              (call, run) -> call.core().records().delete(call.caller(), run.id())),
          new Route<>(
              "GetPool",
              "GET",
              "/v1/pool",
              "How many VMs are ready, and how many runs are under way or waiting.",
              Nothing.class,
              PoolStatus.class,
              (call, _) -> call.core().runs().status(call.caller())),
          new Route<>(
              "GetIsolation",
              "GET",
              "/v1/isolation",
              "The levels of isolation that this host offers, and why not the rest.",
              Nothing.class,
              IsolationList.class,
              (call, _) -> call.core().runs().isolation(call.caller())),
          new Route<>(
              "CreateKey",
              "POST",
              "/v1/keys",
              "Makes a key. Only this reply has its secret.",
              ApiKey.KeyRequest.class,
              ApiKey.class,
              (call, key) -> call.core().keys().create(call.caller(), key)),
          new Route<>(
              "ListKeys",
              "GET",
              "/v1/keys",
              "Lists a tenant's keys.",
              OfTenant.class,
              ApiKey.KeyList.class,
              (call, of) -> call.core().keys().list(call.caller(), of.tenant())),
          new Route<>(
              "RotateKey",
              "POST",
              "/v1/keys/{id}/rotate",
              "Gives a key a new secret.",
              ApiKey.Rotation.class,
              ApiKey.class,
              (call, key) -> call.core().keys().rotate(call.caller(), key)),
          new Route<>(
              "RevokeKey",
              "DELETE",
              "/v1/keys/{id}",
              "Revokes a key.",
              ApiKey.Revocation.class,
              ApiKey.class,
              (call, key) -> call.core().keys().revoke(call.caller(), key)),
          new Route<>(
              "CreateTenant",
              "POST",
              "/v1/tenants",
              "Makes a tenant.",
              Tenant.TenantRequest.class,
              Tenant.class,
              (call, tenant) -> call.core().tenants().create(call.caller(), tenant)),
          new Route<>(
              "ListTenants",
              "GET",
              "/v1/tenants",
              "Lists the tenants that the caller may see.",
              Nothing.class,
              Tenant.TenantList.class,
              (call, _) -> call.core().tenants().list(call.caller())),
          new Route<>(
              "GetTenant",
              "GET",
              "/v1/tenants/{name}",
              "A tenant, with its quota.",
              ByName.class,
              Tenant.class,
              (call, tenant) -> call.core().tenants().get(call.caller(), tenant.name())),
          new Route<>(
              "UpdateTenant",
              "POST",
              "/v1/tenants/{name}",
              "Changes the fields that are given.",
              Tenant.TenantRequest.class,
              Tenant.class,
              (call, tenant) -> call.core().tenants().update(call.caller(), tenant)),
          new Route<>(
              "DeleteTenant",
              "DELETE",
              "/v1/tenants/{name}",
              "Ends a tenant, its keys, its runs, and all that it has stored for sandboxes.",
              ByName.class,
              Tenant.class,
              (call, tenant) -> call.core().tenants().delete(call.caller(), tenant.name())),
          new Route<>(
              "GetUsage",
              "GET",
              "/v1/usage",
              "What each tenant used in a range of time.",
              Metering.UsageQuery.class,
              Metering.UsageReport.class,
              (call, query) -> call.core().records().usage(call.caller(), query)),
          new Route<>(
              "ListAuditEntries",
              "GET",
              "/v1/audit",
              "Reads the audit log.",
              AuditQuery.class,
              AuditQuery.AuditPage.class,
              (call, query) -> call.core().tenants().auditTrail(call.caller(), query)));

  static final List<Route<?, ?>> ALL =
      Stream.of(
              OWN,
              OverviewRoutes.ALL,
              GateRoutes.ALL,
              SandboxRoutes.ALL,
              GuestRoutes.ALL,
              CellRoutes.ALL,
              StorageRoutes.ALL,
              TemplateRoutes.ALL,
              WatchRoutes.ALL)
          .flatMap(List::stream)
          .toList();

  private Routes() {}

  static boolean hasPath(String path) {
    return ALL.stream().anyMatch(route -> path.matches(route.pathWith("[^/]+")));
  }

  static boolean isUpload(String method, String path) {
    return ALL.stream()
        .anyMatch(
            route ->
                route.kind() == Route.Kind.UPLOAD
                    && route.method().equals(method)
                    && path.matches(route.pathWith("[^/]+")));
  }
}

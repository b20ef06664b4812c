package dev.portfire.api;

import dev.portfire.audit.Verification;
import dev.portfire.fleet.HostInfo;
import dev.portfire.model.Finding;
import dev.portfire.run.Activity;
import dev.portfire.tenant.ApiKey;
import java.util.List;

/** The operations that tell how things stand. */
final class OverviewRoutes {
  static final List<Route<?, ?>> ALL =
      List.of(
          new Route<>(
              "GetCaller",
              "GET",
              "/v1/caller",
              "Whose key this is, and what it may do.",
              Routes.Nothing.class,
              ApiKey.Identity.class,
              (call, _) -> call.core().keys().identify(call.caller())),
          new Route<>(
              "GetActivity",
              "GET",
              "/v1/activity",
              "The verdicts and latencies of recent runs, in 60 steps.",
              Activity.ActivityQuery.class,
              Activity.class,
              (call, query) -> call.core().records().activity(call.caller(), query)),
          new Route<>(
              "CheckHost",
              "GET",
              "/v1/doctor",
              "The doctor's findings, as the daemon sees its host.",
              Routes.Nothing.class,
              Finding.Checkup.class,
              (call, _) -> call.inspections().checkHost(call.caller())),
          new Route<>(
              "VerifyAudit",
              "POST",
              "/v1/audit/verify",
              "Checks the whole audit log against its signed checkpoints.",
              Routes.Nothing.class,
              Verification.class,
              (call, _) -> call.inspections().verifyAudit(call.caller())),
          new Route<>(
              "ListHosts",
              "GET",
              "/v1/hosts",
              "Lists the hosts of the fleet.",
              Routes.Nothing.class,
              HostInfo.HostList.class,
              (call, _) -> call.core().hosts().list(call.caller())),
          new Route<>(
              "DrainHost",
              "POST",
              "/v1/hosts/{name}/drain",
              "Has a host take no more work, and move its sandboxes to others.",
              HostInfo.DrainRequest.class,
              HostInfo.class,
              (call, request) -> call.core().hosts().drain(call.caller(), request)));

  private OverviewRoutes() {}
}

package dev.portfire.api;

import dev.portfire.gate.Approval;
import dev.portfire.gate.Grant;
import dev.portfire.gate.Named;
import dev.portfire.gate.Policy;
import dev.portfire.gate.Secret;
import dev.portfire.gate.Tool;
import dev.portfire.gate.Trial;
import dev.portfire.gate.Webhook;
import java.io.IOException;
import java.util.List;

/** The operations on policies, secrets, tools, approvals, webhooks and grants. */
final class GateRoutes {
  static final List<Route<?, ?>> ALL =
      List.of(
          new Route<>(
              "PutPolicy",
              "PUT",
              "/v1/policies/{name}",
              "Makes or replaces a policy.",
              Policy.class,
              Policy.class,
              (call, policy) -> call.gate().policies().put(call.caller(), policy)),
          new Route<>(
              "GetPolicy",
              "GET",
              "/v1/policies/{name}",
              "A policy.",
              Named.class,
              Policy.class,
              (call, named) -> call.gate().policies().get(call.caller(), named)),
          new Route<>(
              "ListPolicies",
              "GET",
              "/v1/policies",
              "Lists a tenant's policies.",
              Routes.OfTenant.class,
              Policy.PolicyList.class,
              (call, of) -> call.gate().policies().list(call.caller(), of.tenant(), call.memory())),
          new Route<>(
              "DeletePolicy",
              "DELETE",
              "/v1/policies/{name}",
              "Deletes a policy.",
              Named.class,
              Policy.class,
              (call, named) -> call.gate().policies().delete(call.caller(), named)),
          new Route<>(
              "CheckPolicy",
              "POST",
              "/v1/policy-check",
              "Tells whether a request would pass the gate. Nothing is sent or looked up.",
              Trial.class,
              Trial.Ruling.class,
              (call, trial) -> call.gate().policies().check(call.caller(), trial)),
          new Route<>(
              "PutSecret",
              "PUT",
              "/v1/secrets/{name}",
              "Makes or replaces a secret.",
              Secret.class,
              Secret.class,
              (call, secret) -> call.gate().secrets().put(call.caller(), secret)),
          new Route<>(
              "GetSecret",
              "GET",
              "/v1/secrets/{name}",
              "A secret, without its value.",
              Named.class,
              Secret.class,
              (call, named) -> call.gate().secrets().get(call.caller(), named)),
          new Route<>(
              "ListSecrets",
              "GET",
              "/v1/secrets",
              "Lists a tenant's secrets, without their values.",
              Routes.OfTenant.class,
              Secret.SecretList.class,
              (call, of) -> call.gate().secrets().list(call.caller(), of.tenant(), call.memory())),
          new Route<>(
              "DeleteSecret",
              "DELETE",
              "/v1/secrets/{name}",
              "Deletes a secret.",
              Named.class,
              Secret.class,
              (call, named) -> call.gate().secrets().delete(call.caller(), named)),
          new Route<>(
              "PutTool",
              "PUT",
              "/v1/tools/{name}",
              "Registers or replaces a tool.",
              Tool.class,
              Tool.class,
              (call, tool) -> call.gate().tools().put(call.caller(), tool)),
          new Route<>(
              "GetTool",
              "GET",
              "/v1/tools/{name}",
              "A tool.",
              Named.class,
              Tool.class,
              (call, named) -> call.gate().tools().get(call.caller(), named)),
          new Route<>(
              "ListTools",
              "GET",
              "/v1/tools",
              "Lists a tenant's tools.",
              Routes.OfTenant.class,
              Tool.ToolList.class,
              (call, of) -> call.gate().tools().list(call.caller(), of.tenant(), call.memory())),
          new Route<>(
              "DeleteTool",
              "DELETE",
              "/v1/tools/{name}",
              "Deletes a tool.",
              Named.class,
              Tool.class,
              (call, named) -> call.gate().tools().delete(call.caller(), named)),
          new Route<>(
              "ListApprovals",
              "GET",
              "/v1/approvals",
              "Lists the approvals that wait, oldest first.",
              Approval.ApprovalQuery.class,
              Approval.ApprovalList.class,
              (call, query) -> call.gate().approvals().list(call.caller(), query)),
          Route.events(
              "WatchApprovals",
              "GET",
              "/v1/approvals/watch",
              "The approvals that wait, at once and at each change, for a minute.",
              Approval.ApprovalWatch.class,
              Approval.ApprovalList.class,
              GateRoutes::watchApprovals),
          new Route<>(
              "GetApproval",
              "GET",
              "/v1/approvals/{id}",
              "An approval, with its exact arguments while it waits.",
              Routes.ById.class,
              Approval.class,
              (call, approval) ->
                  call.gate().approvals().get(call.caller(), approval.id(), call.memory())),
          new Route<>(
              "Approve",
              "POST",
              "/v1/approvals/{id}/approve",
              "Lets the call go ahead, once.",
              Approval.Decision.class,
              Approval.class,
              (call, decision) -> call.gate().approvals().decide(call.caller(), decision, true)),
          new Route<>(
              "Reject",
              "POST",
              "/v1/approvals/{id}/reject",
              "Refuses the call.",
              Approval.Decision.class,
              Approval.class,
              (call, decision) -> call.gate().approvals().decide(call.caller(), decision, false)),
          new Route<>(
              "PutWebhook",
              "PUT",
              "/v1/webhook",
              "Sets where approvals are announced. Only this reply has the secret.",
              Webhook.WebhookRequest.class,
              Webhook.class,
              (call, webhook) -> call.gate().webhooks().put(call.caller(), webhook)),
          new Route<>(
              "GetWebhook",
              "GET",
              "/v1/webhook",
              "Where approvals are announced.",
              Routes.OfTenant.class,
              Webhook.class,
              (call, of) -> call.gate().webhooks().get(call.caller(), of.tenant())),
          new Route<>(
              "DeleteWebhook",
              "DELETE",
              "/v1/webhook",
              "Stops announcing approvals.",
              Routes.OfTenant.class,
              Webhook.class,
              (call, of) -> call.gate().webhooks().delete(call.caller(), of.tenant())),
          new Route<>(
              "PutGrant",
              "PUT",
              "/v1/grants/{tenant}",
              "Replaces what a tenant may reach.",
              Grant.class,
              Grant.class,
              (call, grant) -> call.gate().grants().put(call.caller(), grant)),
          new Route<>(
              "GetGrant",
              "GET",
              "/v1/grants/{tenant}",
              "What a tenant may reach, beside what the settings give to all.",
              Routes.OfTenant.class,
              Grant.class,
              (call, of) -> call.gate().grants().get(call.caller(), of.tenant())));

  private GateRoutes() {}

  private static void watchApprovals(Route.Call call, Approval.ApprovalWatch watch) {
    call.gate()
        .approvals()
        .watch(
            () -> call.core().keys().callerOf(call.caller().keyId()),
            watch,
            call.wires().hungUp(),
            list -> {
              try {
                call.wires().send(list);
                return true;
              } catch (IOException clientGone) {
                return false;
              }
            });
  }
}

package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import dev.portfire.audit.Audit;
import dev.portfire.model.Ids;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Scope;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Announces approvals and anomalies, signed as Standard Webhooks has it. */
public final class Webhooks {
  private static final String KIND = "webhook";
  private static final String PREFIX = "whsec_";
  private static final int TRIES = 6;
  private static final Duration TIMEOUT = Duration.ofSeconds(15);

  private static final int MAX_ALERTS_EACH = 100;

  private final Multiset<String> alerts = ConcurrentHashMultiset.create();
  private final Shelf shelf;
  private final Grants grants;
  private final Sealer sealer;
  private final Audit audit;
  private final InstantSource clock;

  Webhooks(Shelf shelf, Grants grants, Sealer sealer, Audit audit, InstantSource clock) {
    this.shelf = shelf;
    this.grants = grants;
    this.sealer = sealer;
    this.audit = audit;
    this.clock = clock;
  }

  public Webhook put(Caller caller, Webhook.WebhookRequest request) {
    String tenant = shelf.tenantFor(caller, Scope.GATE, request.tenant());
    String url = Refusal.required("url", request.url());
    grants.of(tenant).requireReach("url", url);
    String secret = PREFIX + Base64.getEncoder().encodeToString(Ids.randomBytes(32));
    shelf.put(
        caller,
        tenant,
        KIND,
        tenant,
        new Webhook(tenant, url, sealer.seal(secret, tenant + " " + url)),
        Map.of());
    return new Webhook(tenant, url, secret);
  }

  public Webhook get(Caller caller, @Nullable String asked) {
    String tenant = shelf.tenantFor(caller, Scope.GATE, asked);
    return new Webhook(tenant, shelf.get(tenant, KIND, tenant, Webhook.class).url(), null);
  }

  public Webhook delete(Caller caller, @Nullable String asked) {
    Webhook webhook = get(caller, asked);
    shelf.delete(caller, webhook.tenant(), KIND, webhook.tenant());
    return webhook;
  }

  /** Like the next, in the background. */
  void announce(Subject run, Approval approval, BooleanSupplier isPending) {
    var _ =
        Waits.start(
            () ->
                persist(
                    run,
                    "approval.asked",
                    approval.id(),
                    approval.createdAt(),
                    approval,
                    isPending));
  }

  /** Past so many under way for a tenant, the audit log alone has it. */
  void alert(Subject task, Object data) {
    String id = Ids.next();
    if (alerts.add(task.tenant(), 1) >= MAX_ALERTS_EACH) {
      alerts.remove(task.tenant());
      audit.note(
          task.event(
              "webhook.sent", "failed", Map.of("anomaly", id, "reason", "too many are under way")));
      return;
    }
    var _ =
        Waits.start(
            () -> {
              try {
                return persist(task, "anomaly.detected", id, clock.instant(), data, () -> true);
              } finally {
                alerts.remove(task.tenant());
              }
            });
  }

  /** It is tried again for as long as it is of use. */
  private String persist(
      Subject run, String type, String id, Instant at, Object data, BooleanSupplier isOfUse)
      throws IOException {
    Optional<Webhook> webhook = shelf.find(run.tenant(), KIND, run.tenant(), Webhook.class);
    JsonNode body = GateJson.tree(Map.of("type", type, "timestamp", at, "data", data));
    Duration wait = Duration.ofSeconds(1);
    for (int tries = 1; webhook.isPresent() && (tries == 1 || isOfUse.getAsBoolean()); tries++) {
      Optional<String> failure = deliver(webhook.get(), id, body);
      audit.note(
          run.event(
              "webhook.sent",
              failure.isEmpty() ? "ok" : "failed",
              Map.of(
                  type.substring(0, type.indexOf('.')),
                  id,
                  "reason",
                  Text.printable(failure.orElse(""), 300))));
      if (failure.isEmpty() || tries == TRIES) {
        break;
      }
      Waits.sleep(wait);
      wait = wait.multipliedBy(3);
    }
    return id;
  }

  private Optional<String> deliver(Webhook webhook, String id, JsonNode body) {
    String time = Long.toString(clock.instant().getEpochSecond());
    try (var sockets = new Sockets()) {
      byte[] key =
          Base64.getDecoder()
              .decode(
                  sealer
                      .open(
                          requireNonNull(webhook.secret()), webhook.tenant() + " " + webhook.url())
                      .substring(PREFIX.length()));
      byte[] signature =
          com.google.common.hash.Hashing.hmacSha256(key)
              .newHasher()
              .putString(id + "." + time + ".", UTF_8)
              .putBytes(GateJson.bytes(body))
              .hash()
              .asBytes();
      grants
          .of(webhook.tenant())
          .courier(new Turns(), false)
          .send(
              Url.parse(webhook.url()),
              Map.of(
                  "webhook-id",
                  id,
                  "webhook-timestamp",
                  time,
                  "webhook-signature",
                  "v1," + Base64.getEncoder().encodeToString(signature)),
              body,
              TIMEOUT,
              sockets);
      return Optional.empty();
    } catch (IOException | Refusal e) {
      return Optional.of(Text.cause(e));
    }
  }
}

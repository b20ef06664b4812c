package dev.portfire.daemon;

import dev.portfire.model.Limit;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.text.similarity.LevenshteinDistance;

/** Every setting, but for the limits' defaults and ceilings. docs/settings.md describes them. */
public enum Setting {
  CONFIG("config"),
  CACHE("cache"),
  APP("app"),
  LAUNCHER("launcher"),
  JAVA_OPTIONS("java-options"),
  DEBIAN_MIRROR("debian.mirror"),
  KERNEL("kernel"),
  HOME("home"),
  URL("url"),
  KEY("key"),
  CA_FILE("ca-file"),
  LISTEN("listen"),
  LISTEN_INSECURE("listen.insecure"),
  TLS_CERTIFICATE("tls.certificate"),
  TLS_KEY("tls.key"),
  ISOLATION_ENABLED("isolation.enabled"),
  ISOLATION_DEFAULT("isolation.default"),
  FIRECRACKER_PATH("firecracker.path"),
  QEMU_PATH("qemu.path"),
  GVISOR_PATH("gvisor.path"),
  CONTAINER_PATH("container.path"),
  HELPER_SOCKET("helper.socket"),
  POOL_SIZE("pool.size"),
  POOL_MAX_SIZE("pool.max-size"),
  SNAPSHOTS_ENABLED("snapshots.enabled"),
  CAPACITY_RUNS("capacity.runs"),
  CAPACITY_MEMORY_MIB("capacity.memory-mib"),
  CAPACITY_CPU_PERCENT("capacity.cpu-percent"),
  CAPACITY_FREE_DISK_MIB("capacity.free-disk-mib"),
  QUEUE_SIZE("queue.size"),
  QUEUE_MIB("queue.mib"),
  QUEUE_WAIT_MS("queue.wait-ms"),
  DRAIN_MS("drain-ms"),
  RUNS_RETENTION_DAYS("runs.retention-days"),
  AUDIT_RETENTION_DAYS("audit.retention-days"),
  AUDIT_DIRECTORY("audit.directory"),
  LOG_FORMAT("log.format"),
  TRACING_ENDPOINT("tracing.endpoint"),
  TRACING_SAMPLE_PERCENT("tracing.sample-percent"),
  EGRESS_ALLOW_PRIVATE("egress.allow-private"),
  EGRESS_CA_FILE("egress.ca-file"),
  EGRESS_PROXY("egress.proxy"),
  EGRESS_PROXY_BYPASS("egress.proxy-bypass"),
  EGRESS_PROXY_RESOLVES("egress.proxy-resolves"),
  VAULT_ADDRESS("vault.address"),
  VAULT_TOKEN("vault.token"),
  VAULT_TOKEN_FILE("vault.token-file"),
  SECRETS_DIRECTORIES("secrets.directories"),
  TOOLS_DIRECTORIES("tools.directories"),
  TOOLS_FILE_TYPES("tools.file-types"),
  TOOLS_FILE_BYTES("tools.file-bytes"),
  APPROVALS_WAIT_MS("approvals.wait-ms"),
  SANDBOXES_POOL_SIZE("sandboxes.pool-size"),
  SANDBOXES_DISK_MIB("sandboxes.disk-mib"),
  SANDBOXES_DISK_MIB_PER_SECOND("sandboxes.disk-mib-per-second"),
  SANDBOXES_DISK_OPS_PER_SECOND("sandboxes.disk-ops-per-second"),
  SANDBOXES_TTL_MS("sandboxes.ttl-ms"),
  SANDBOXES_KEEP_PAUSED_DAYS("sandboxes.keep-paused-days"),
  TEMPLATES_LARGEST_MIB("templates.largest-mib"),
  TEMPLATES_BUDGET_MIB("templates.budget-mib"),
  TEMPLATES_BUILDS("templates.builds"),
  TEMPLATES_BUILD_ON_FIRST_USE("templates.build-on-first-use"),
  PORTS_LISTEN("ports.listen"),
  PORTS_URL("ports.url"),
  CONSOLE_ENABLED("console.enabled"),
  CONSOLE_SESSION_MINUTES("console.session-minutes"),
  CONSOLE_URL("console.url"),
  OIDC_ISSUER("oidc.issuer"),
  OIDC_CLIENT_ID("oidc.client-id"),
  OIDC_CLIENT_SECRET_FILE("oidc.client-secret-file"),
  OIDC_SCOPES("oidc.scopes"),
  OIDC_ROLES_CLAIM("oidc.roles-claim"),
  OIDC_ROLES("oidc.roles"),
  OIDC_CA_FILE("oidc.ca-file"),
  STORE_URL("store.url"),
  STORE_PASSWORD_FILE("store.password-file"),
  STORE_CONNECTIONS("store.connections"),
  S3_BUCKET("s3.bucket"),
  S3_ENDPOINT("s3.endpoint"),
  AWS_REGION("aws.region"),
  AWS_CREDENTIALS_FILE("aws.credentials-file"),
  AWS_INSTANCE_ROLE("aws.instance-role"),
  AWS_SECRETS_ENDPOINT("aws.secrets-endpoint"),
  FLEET_KEY_FILE("fleet.key-file"),
  FLEET_ADDRESS("fleet.address"),
  FLEET_NAME("fleet.name"),
  FLEET_LEASE_MS("fleet.lease-ms"),
  FLEET_CACHE_MIB("fleet.cache-mib"),
  PATIENCE("patience");

  /** These are needed before the file can be read. */
  static final Set<Setting> NOT_IN_FILE = EnumSet.range(CONFIG, KERNEL);

  private final String key;

  Setting(String key) {
    this.key = "portfire." + key;
  }

  public String key() {
    return key;
  }

  public String variable() {
    return variableOf(key);
  }

  static String variableOf(String key) {
    return key.toUpperCase(Locale.ROOT).replace('.', '_').replace('-', '_');
  }

  /** The kind is {@code default} or {@code ceiling}. */
  static String keyOf(String kind, Limit limit) {
    return "portfire.limits." + kind + "." + limit.word().replace('_', '-');
  }

  static List<String> allKeys() {
    return Stream.concat(
            Arrays.stream(values()).map(Setting::key),
            Stream.of("default", "ceiling")
                .flatMap(kind -> Arrays.stream(Limit.values()).map(limit -> keyOf(kind, limit))))
        .toList();
  }

  static Optional<String> keyOfVariable(String variable) {
    return allKeys().stream().filter(key -> variableOf(key).equals(variable)).findFirst();
  }

  /** The key that an unknown variable comes nearest to, of those that begin alike if any do. */
  static String nearestKey(String variable) {
    List<String> relatives = allKeys().stream().filter(key -> beginAlike(key, variable)).toList();
    return Collections.min(
        relatives.isEmpty() ? allKeys() : relatives,
        Comparator.comparingInt(key -> distance(key, variable)));
  }

  static boolean looksMisspelt(String variable) {
    String nearest = nearestKey(variable);
    return beginAlike(nearest, variable)
        || distance(nearest, variable) <= (nearest.length() - "portfire.".length()) / 3;
  }

  private static boolean beginAlike(String key, String variable) {
    return variableOf(key).split("_", 3)[1].equals(variable.split("_", 3)[1]);
  }

  private static int distance(String key, String variable) {
    return LevenshteinDistance.getDefaultInstance().apply(variableOf(key), variable);
  }
}

package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.portfire.model.Text;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A value that runs may use without seeing it. */
@Schema(
    additionalProperties = Schema.False.class,
    description = "Give one of value, vault, file, credential and aws.")
public record Secret(
    @Schema(description = "The caller's own by default.") @Nullable String tenant,
    @Schema(description = "Also the variable that holds its placeholder.") @Nullable String name,
    @Schema(description = "It is stored encrypted, and never shown again.")
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable String value,
    @Schema(description = "MOUNT/PATH#FIELD in Vault's KV version 2.") @Nullable String vault,
    @Schema(description = "A file on the host.") @Nullable String file,
    @Schema(description = "One of the service's systemd credentials.") @Nullable String credential,
    @Schema(description = "Where it may be sent.") @Nullable List<String> hosts,
    @Schema(description = "The header that may carry it. Authorization by default.")
        @Nullable String header,
    @Schema(description = "Gives the program the value itself.") @Nullable Boolean plain,
    @Schema(description = "NAME or ARN in AWS Secrets Manager, with #FIELD if its value is JSON.")
        @JsonInclude(JsonInclude.Include.NON_NULL)
        @Nullable String aws) {

  private static final int MAX_HOSTS = 64;

  /** Not from AWS. */
  public Secret(
      @Nullable String tenant,
      @Nullable String name,
      @Nullable String value,
      @Nullable String vault,
      @Nullable String file,
      @Nullable String credential,
      @Nullable List<String> hosts,
      @Nullable String header,
      @Nullable Boolean plain) {
    this(tenant, name, value, vault, file, credential, hosts, header, plain, null);
  }

  /** Secrets, by name, without their values. */
  @Schema
  public record SecretList(List<Secret> secrets) {}

  Secret with(@Nullable String otherValue) {
    return new Secret(tenant, name, otherValue, vault, file, credential, hosts, header, plain, aws);
  }

  boolean inTheClear() {
    return Objects.equals(plain, true);
  }

  String headerName() {
    return requireNonNullElse(header, "Authorization");
  }

  List<Target> targets() {
    return Malformed.parseAll(
        "hosts",
        hosts,
        MAX_HOSTS,
        text -> {
          Target target = Target.parse(text, Target.ALL, Target.ALL);
          if (target.isEverywhere()) {
            throw new Malformed(
                "a secret that may go anywhere is none. Name its hosts, or make it plain");
          }
          return target;
        });
  }

  /** What its encryption is tied to, so that an edit of the database cannot send it elsewhere. */
  String terms() {
    return new String(GateJson.bytes(Arrays.asList(tenant, name, hosts, header, plain)), UTF_8);
  }

  @Override
  public String toString() {
    return "the secret " + Text.quote(String.valueOf(name));
  }
}

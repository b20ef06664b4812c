package dev.portfire.tenant;

import static dev.portfire.Fixture.json;
import static dev.portfire.Fixture.refusal;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.Fixture;
import dev.portfire.OnBothDatabases;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@OnBothDatabases
class SessionsTest {
  @org.junit.jupiter.params.Parameter Fixture.Database kind;

  @TempDir Path home;
  private Fixture core;
  private Sessions sessions;

  @BeforeEach
  void open() throws IOException {
    core = new Fixture(home, kind);
    core.tenant("{'name': 'acme'}");
    sessions = new Sessions(core.keys, core.audit, core.clock, Duration.ofHours(1));
  }

  @AfterEach
  void close() throws IOException {
    core.close();
  }

  private Caller callerOf(Sessions.Secrets secrets) {
    return sessions.authenticate(List.of("tossed", secrets.cookie()), secrets.token());
  }

  private void assertEnded(Sessions.Secrets secrets) {
    assertThat(refusal(() -> callerOf(secrets))).startsWith("unauthenticated");
  }

  private ApiKey newKey() {
    return core.keys.create(Caller.ADMIN, json("{'tenant': 'acme'}", ApiKey.KeyRequest.class));
  }

  private Sessions.Secrets asAnn(Scope... scopes) {
    return sessions.begin(new Person("ann's account", "ann", "acme", Set.of(scopes)));
  }

  @Test
  void bothSecretsMustBeOfOneSession() {
    ApiKey key = newKey();
    Sessions.Secrets one = sessions.begin(null, key.key());
    Sessions.Secrets other = sessions.begin(null, key.key());
    assertThat(callerOf(one)).isEqualTo(core.keys.authenticate(null, key.key()));
    assertEnded(new Sessions.Secrets(one.cookie(), other.token(), one.expiresAt()));
    assertEnded(new Sessions.Secrets("", one.token(), one.expiresAt()));
    sessions.end(List.of(one.cookie()), one.token());
    assertEnded(one);
    assertThat(callerOf(other).keyId()).isEqualTo(key.id());
  }

  @Test
  void itEndsWithItsTimeItsKeyOrThatKeysSecret() {
    ApiKey revoked = newKey();
    ApiKey rotated = newKey();
    List<Sessions.Secrets> all =
        Stream.of(revoked.key(), rotated.key(), Fixture.ADMIN_KEY)
            .map(key -> sessions.begin(null, key))
            .toList();
    core.pass(Duration.ofMinutes(59));
    core.keys.revoke(Caller.ADMIN, new ApiKey.Revocation(revoked.id(), null));
    core.keys.rotate(Caller.ADMIN, new ApiKey.Rotation(rotated.id(), null));
    assertEnded(all.get(0));
    assertEnded(all.get(1));
    assertThat(callerOf(all.get(2))).isEqualTo(Caller.ADMIN);
    core.pass(Duration.ofMinutes(1));
    assertEnded(all.get(2));
  }

  @Test
  void oneKeyPushesOutOnlyItsOwnOldest() {
    Sessions.Secrets admins = sessions.begin(null, Fixture.ADMIN_KEY);
    String key = newKey().key();
    List<Sessions.Secrets> many =
        Stream.generate(() -> sessions.begin(null, key)).limit(51).toList();
    assertEnded(many.getFirst());
    assertThat(Stream.of(many.get(1), admins).map(each -> callerOf(each).tenant()))
        .containsExactly("acme", "default");
  }

  @Test
  void aPersonHasOneKeyWithTheScopesOfTheirLastSignIn() {
    Sessions.Secrets laptop = asAnn(Scope.RUN, Scope.APPROVE);
    Sessions.Secrets phone = asAnn(Scope.APPROVE);
    String id = callerOf(phone).keyId();
    assertThat(callerOf(laptop)).isEqualTo(new Caller("acme", id, Set.of(Scope.APPROVE), null));
    assertThat(core.keys.list(Caller.ADMIN, "acme").keys())
        .extracting(ApiKey::name)
        .containsExactly("ann");
    assertThat(refusal(() -> core.keys.rotate(Caller.ADMIN, new ApiKey.Rotation(id, null))))
        .contains("has no secret");

    core.keys.revoke(Caller.ADMIN, new ApiKey.Revocation(id, null));
    assertThat(callerOf(asAnn(Scope.APPROVE)).keyId()).isEqualTo(id);
    assertEnded(phone);
    core.tenants.delete(Caller.ADMIN, "acme");
    assertThat(refusal(() -> asAnn(Scope.APPROVE))).contains("does not exist");
  }
}

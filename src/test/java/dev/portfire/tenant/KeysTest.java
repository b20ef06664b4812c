package dev.portfire.tenant;

import static dev.portfire.Fixture.json;
import static dev.portfire.Fixture.refusal;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.Fixture;
import dev.portfire.OnBothDatabases;
import dev.portfire.model.SetupException;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@OnBothDatabases
class KeysTest {
  @org.junit.jupiter.params.Parameter Fixture.Database kind;

  @TempDir Path home;
  private Fixture core;

  @BeforeEach
  void open() throws IOException {
    core = new Fixture(home, kind);
    core.tenant("{'name': 'Acme'}");
  }

  @AfterEach
  void close() throws IOException {
    core.close();
  }

  private ApiKey create(Caller caller, String request) {
    return core.keys.create(caller, json(request, ApiKey.KeyRequest.class));
  }

  private Caller callerOf(ApiKey key) {
    return core.keys.authenticate(null, key.key());
  }

  @Test
  void aKeyFileAsEditorsSaveIt() throws IOException {
    for (Charset charset : List.of(UTF_8, StandardCharsets.UTF_16LE)) {
      assertThat(
              KeyText.readOrMake(
                  Files.writeString(
                      home.resolve("key"),
                      "\uFEFF\r\n" + Fixture.ADMIN_KEY.toUpperCase(Locale.ROOT) + " \r\n\r\n",
                      charset)))
          .isEqualTo(Fixture.ADMIN_KEY);
    }
    assertThat(core.keys.authenticate("bearer " + Fixture.ADMIN_KEY, null)).isEqualTo(Caller.ADMIN);
    assertThat(core.keys.authenticate("Basic from-a-proxy", Fixture.ADMIN_KEY))
        .isEqualTo(Caller.ADMIN);
    assertThatThrownBy(
            () -> core.keys.authenticate("Bearer " + Fixture.ADMIN_KEY + "0", Fixture.ADMIN_KEY))
        .hasMessage("the key is not valid");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "e2b_ab", "password"})
  void aWeakKeyStopsTheStartAndIsLeftAlone(String content) throws IOException {
    Path file = Files.writeString(home.resolve("key"), content);
    assertThatThrownBy(() -> KeyText.readOrMake(file)).isInstanceOf(SetupException.class);
    assertThat(file).hasContent(content);
  }

  @Test
  void aKeyOutlivesARestartButItsSecretIsNowhere() throws IOException {
    ApiKey key = create(Caller.ADMIN, "{'tenant': 'ACME', 'scopes': ['Run']}");
    String rows =
        core.store
            .read(database -> database.select("SELECT * FROM api_keys").mapToMap().list())
            .toString();
    core.close();
    assertThat(
            kind == Fixture.Database.SQLITE
                ? Files.readString(home.resolve("portfire.db"), ISO_8859_1)
                : rows)
        .contains(key.id())
        .doesNotContain(key.key().substring(4));
    core = new Fixture(home, kind);
    assertThat(callerOf(key)).isEqualTo(new Caller("acme", key.id(), Set.of(Scope.RUN), null));
    assertThat(core.keys.list(Caller.ADMIN, "acme").keys())
        .singleElement()
        .extracting(ApiKey::key)
        .isNull();
  }

  @Test
  void itEndsByExpiryRevocationOrItsTenantsEnd() {
    ApiKey brief = create(Caller.ADMIN, "{'expires_at': '2030-01-01T02:00:00+01:00'}");
    ApiKey revoked = create(Caller.ADMIN, "{}");
    ApiKey orphan = create(Caller.ADMIN, "{'tenant': 'acme'}");
    core.pass(Duration.ofMinutes(59));
    List.of(brief, revoked, orphan).forEach(this::callerOf);
    core.pass(Duration.ofMinutes(1));
    core.keys.revoke(Caller.ADMIN, new ApiKey.Revocation(revoked.id(), null));
    core.tenants.delete(Caller.ADMIN, "acme");
    assertThat(Stream.of(brief, revoked, orphan).map(key -> refusal(() -> callerOf(key))))
        .containsExactly(
            "unauthenticated the key has expired",
            "unauthenticated the key was revoked",
            "unauthenticated the key is not valid");
    assertThat(
            refusal(() -> core.keys.rotate(Caller.ADMIN, new ApiKey.Rotation(revoked.id(), null))))
        .startsWith("key_ended");
    assertThat(refusal(() -> core.tenant("{'name': 'acme'}"))).contains("never used again");
  }

  @Test
  void theOldSecretWorksOnlyForItsGrace() {
    ApiKey first = create(Caller.ADMIN, "{}");
    ApiKey second = core.keys.rotate(Caller.ADMIN, new ApiKey.Rotation(first.id(), 1000L));
    assertThat(callerOf(first)).isEqualTo(callerOf(second));
    core.pass(Duration.ofSeconds(1));
    assertThat(refusal(() -> callerOf(first))).contains("not valid");
    ApiKey third = core.keys.rotate(Caller.ADMIN, new ApiKey.Rotation(first.id(), null));
    assertThat(refusal(() -> callerOf(second))).contains("not valid");
    assertThat(callerOf(third).keyId()).isEqualTo(first.id());
  }

  @Test
  void noKeyReachesAStrongerOrLongerLivedOne() {
    Caller manager =
        callerOf(
            create(
                Caller.ADMIN,
                "{'tenant': 'acme', 'scopes': ['keys', 'run'], 'expires_at': '2030-02-01'}"));
    assertThat(create(manager, "{'scopes': ['run']}").expiresAt()).isEqualTo(manager.expiresAt());
    for (String stronger :
        List.of(
            "{'scopes': ['admin']",
            "{'scopes': ['read']",
            "{'scopes': ['run'], 'expires_at': '2030-02-02'")) {
      assertThat(refusal(() -> create(manager, stronger + "}"))).startsWith("forbidden");
      String id = create(Caller.ADMIN, stronger + ", 'tenant': 'acme'}").id();
      assertThat(refusal(() -> core.keys.rotate(manager, new ApiKey.Rotation(id, null))))
          .startsWith("forbidden");
      assertThat(refusal(() -> core.keys.revoke(manager, new ApiKey.Revocation(id, null))))
          .startsWith("forbidden");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '~',
      textBlock =
          """
          {'scopes': []}                       | scopes: must not be empty
          {'scopes': ['root']}                 | scopes: "root" is not one of
          {'expires_at': '2029-01-01'}         | expires_at: is in the past
          {'expires_at': '2031-01-01T00:00'}   | expires_at: must be like
          {'expires_at': '01/02/2031'}         | expires_at: must be like
          {'name': 'a\\nb'}                   | name: must be one line
          """)
  void aWrongRequestNamesItsField(String request, String message) {
    assertThat(refusal(() -> create(Caller.ADMIN, request)))
        .startsWith("invalid_request " + message);
  }

  @Test
  void whileWorkIsBeingEndedKeysAndTenantsCanBeManaged() {
    List<String> made = new ArrayList<>();
    Consumer<String> meanwhile =
        _ ->
            made.add(
                CompletableFuture.supplyAsync(
                        () -> {
                          core.tenant("{'name': 'other" + made.size() + "'}");
                          return create(Caller.ADMIN, "{'name': 'new'}").name();
                        },
                        Thread::startVirtualThread)
                    .completeOnTimeout("held up", 1, TimeUnit.MINUTES)
                    .join());
    core.keys.onCancelRuns(meanwhile);
    core.tenants.onDeleted(meanwhile);
    core.keys.revoke(Caller.ADMIN, new ApiKey.Revocation(create(Caller.ADMIN, "{}").id(), true));
    core.tenants.delete(Caller.ADMIN, "acme");
    assertThat(made).containsExactly("new", "new");
  }
}

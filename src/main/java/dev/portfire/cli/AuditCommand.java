package dev.portfire.cli;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.audit.AuditQuery;
import dev.portfire.audit.Verification;
import dev.portfire.daemon.FleetOptions;
import dev.portfire.daemon.Home;
import dev.portfire.daemon.Setting;
import dev.portfire.daemon.Settings;
import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import dev.portfire.run.Json;
import dev.portfire.store.Postgres;
import dev.portfire.store.Store;
import dev.portfire.tenant.Caller;
import dev.portfire.tenant.Tenants;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "audit",
    header = "Queries, exports and verifies the audit log.",
    description =
        "These read the home's files, so they need no daemon, and take no daemon's word. With"
            + " PORTFIRE_URL, query and export ask that daemon.")
final class AuditCommand {
  private static final int TAMPERED = 1;

  /** Which entries. */
  static final class Selection {
    @Mixin Span span = new Span();

    @Option(
        names = "--action",
        paramLabel = "ACTION",
        description = "Such as call, run.ended or key.revoked.")
    @Nullable String action;

    @Option(names = "--key", paramLabel = "ID", description = "What that key did.")
    @Nullable String key;

    @Option(names = "--subject", paramLabel = "ID", description = "Such as a run's id.")
    @Nullable String subject;

    Map<String, @Nullable Object> page(@Nullable Long limit, @Nullable Object cursor) {
      return span.with(
          "action", action, "key_id", key, "subject", subject, "limit", limit, "cursor", cursor);
    }
  }

  /** The log, wherever it is. */
  private static final class Source implements Closeable {
    final @Nullable Store store;

    Source() throws IOException {
      Settings settings = Settings.ofProcess();
      store = settings.text(Setting.URL).isPresent() ? null : open(settings);
    }

    Map<String, Object> ask(Map<String, @Nullable Object> fields) throws IOException {
      if (store == null) {
        return RemoteService.require().call("GET", "/v1/audit", fields);
      }
      AuditQuery query = Json.read(Json.tree(fields), AuditQuery.class);
      return Trees.read(
          Json.tree(query.ask(store, Tenants.narrow(store, Caller.ADMIN, query.tenant())))
              .toString());
    }

    @Override
    public void close() {
      if (store != null) {
        store.close();
      }
    }
  }

  private static Store open(Settings settings) {
    Main.logToStderr();
    return FleetOptions.databaseOf(settings)
        .map(Postgres::openExisting)
        .orElseGet(() -> Store.openExisting(settings.home().database()));
  }

  @Command(name = "query", header = "Shows a page of entries, oldest first.")
  int query(
      @Mixin Selection selection,
      @Option(names = "--limit", paramLabel = "N", description = "Default: 100.")
          @Nullable Long limit,
      @Option(names = "--cursor", paramLabel = "SEQ", description = "Only entries after this one.")
          @Nullable String cursor,
      @Option(names = "--newest-first", description = "Goes back in time.")
          @Nullable Boolean newestFirst,
      @Mixin Output output)
      throws IOException {
    try (var source = new Source()) {
      Map<String, @Nullable Object> query = selection.page(limit, cursor);
      query.put("newest_first", newestFirst);
      Map<String, Object> page = source.ask(query);
      return output.table(
          page,
          Trees.list(page, "entries"),
          List.of("seq", "at", "tenant", "key_id", "action", "subject", "outcome", "detail"));
    }
  }

  @Command(name = "export", header = "Prints every entry, as one line of JSON each.")
  int export(
      @Mixin Selection selection,
      @Option(names = "--cursor", paramLabel = "SEQ", description = "Only entries after this one.")
          @Nullable String after)
      throws IOException {
    try (var source = new Source()) {
      Object cursor = after;
      do {
        Map<String, Object> page = source.ask(selection.page(1000L, cursor));
        for (Object entry : Trees.list(page, "entries")) {
          Output.asJson(entry);
        }
        cursor = page.get("next_cursor");
      } while (cursor != null);
      return 0;
    }
  }

  @Command(
      name = "verify",
      header = "Checks the whole chain against its signed checkpoints.",
      description = "Exits with 1 if an entry was edited or removed, or the tail cut off.")
  int verify(
      @Option(
              names = "--public-key",
              paramLabel = "FILE",
              description = "A copy of signing.pub that was kept elsewhere.")
          @Nullable Path publicKey,
      @Option(
              names = "--checkpoints",
              paramLabel = "FILE",
              description = "Checkpoints that were kept elsewhere, or the daemon's log.")
          @Nullable List<Path> copies,
      @Option(names = "--daemon", description = "Has the daemon check it, and takes its word.")
          boolean daemon,
      @Option(names = "--json", description = "Prints the findings as JSON.") boolean json)
      throws IOException {
    if (daemon && (publicKey != null || copies != null)) {
      throw new SetupException(
          "the daemon checks with its own key and checkpoints. Leave out --daemon");
    }
    Verification found =
        daemon ? verifyThere() : verifyHere(publicKey, requireNonNullElse(copies, List.of()));
    if (json) {
      System.out.println(Json.tree(found));
    } else {
      found.faults().forEach(System.out::println);
      System.out.printf(
          Locale.ROOT,
          "%s: %d entries from entry %d on, %d checkpoints; the newest %d are not signed yet%n",
          found.faults().isEmpty() ? "intact" : "NOT INTACT",
          found.entries(),
          found.first(),
          found.checkpoints(),
          found.unsigned());
    }
    return found.faults().isEmpty() ? Output.finish() : TAMPERED;
  }

  private static Verification verifyThere() throws IOException {
    Map<String, Object> reply = Ticker.call("POST", "/v1/audit/verify", Map.of());
    return new Verification(
        Trees.number(reply, "first"),
        Trees.number(reply, "entries"),
        (int) Trees.number(reply, "checkpoints"),
        Trees.number(reply, "unsigned"),
        Trees.list(reply, "faults").stream()
            .map(fault -> Text.printable(fault.toString(), 400))
            .toList());
  }

  private static Verification verifyHere(@Nullable Path publicKey, List<Path> copies)
      throws IOException {
    Settings settings = Settings.ofProcess();
    Home home = settings.home();
    boolean withSeals = publicKey == null || home.checkpoints().hasSigningKey();
    if (!withSeals) {
      Main.say("without signing.key, an entry that was added before its checkpoint cannot be told");
    }
    try (Store store = open(settings);
        var _ = new Ticker("checking the log")) {
      return Verification.of(
          store,
          home.checkpoints(),
          withSeals,
          requireNonNullElse(publicKey, home.checkpoints().publicKeyFile()),
          copies,
          Instant.now().minus(settings.auditRetention()));
    }
  }
}

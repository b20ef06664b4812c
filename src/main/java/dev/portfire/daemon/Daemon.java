package dev.portfire.daemon;

import static java.util.Objects.requireNonNull;

import dev.portfire.api.Core;
import dev.portfire.api.Gatekeeper;
import dev.portfire.api.Health;
import dev.portfire.audit.Event;
import dev.portfire.console.ConsoleOptions;
import dev.portfire.model.Chore;
import dev.portfire.model.Deadline;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.tenant.Scope;
import dev.portfire.tenant.Sessions;
import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.QuarkusApplication;
import io.quarkus.runtime.ShutdownDelayInitiatedEvent;
import io.quarkus.vertx.http.HttpServer;
import io.quarkus.vertx.http.HttpServerOptionsCustomizer;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.net.KeyCertOptions;
import io.vertx.ext.web.Router;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The engine behind Quarkus. The engine starts first, so that a wrong setting fails at once. */
@Singleton
public final class Daemon implements QuarkusApplication {
  /** For the last replies to reach their clients. */
  private static final Duration FAREWELL = Duration.ofSeconds(10);

  private record Started(
      Engine engine, Home home, DaemonOptions options, ConsoleOptions console, Metrics metrics) {}

  private static @Nullable Started started;

  private final Health health;
  private final HttpServer server;
  private final Gatekeeper gatekeeper;
  private final Vertx vertx;
  private final Undo parts = new Undo();
  private final AtomicReference<String> condition = new AtomicReference<>("");

  Daemon(
      @org.eclipse.microprofile.health.Readiness Health health,
      HttpServer server,
      Gatekeeper gatekeeper,
      Vertx vertx) {
    this.health = health;
    this.server = server;
    this.gatekeeper = gatekeeper;
    this.vertx = vertx;
  }

  /** Returns when the daemon has stopped. It must be called before anything is logged. */
  public static int serve(Settings settings, Optional<String> address, int failure)
      throws IOException {
    System.setProperty("java.util.logging.manager", "org.jboss.logmanager.LogManager");
    DaemonOptions options = DaemonOptions.of(settings, address);
    ConsoleOptions console = new ConsoleSettings(settings).options();
    Optional<PortsListener> ports = PortsListener.of(settings, options.tls());
    try (var _ = settings.home().claim()) {
      options.listen().check();
      try (var engine = new Engine(settings, true)) {
        started =
            new Started(
                engine, settings.home(), options, console, new Metrics(engine, options.tls()));
        engine.runs().gate().grants().listeningOn(options.listen().port());
        engine.adoptSandboxes(ports);
        configureQuarkus(options);
        var status = new AtomicInteger();
        Quarkus.run(Daemon.class, (_, error) -> status.set(error == null ? 0 : failure));
        return status.get();
      }
    }
  }

  private static void configureQuarkus(DaemonOptions options) {
    boolean tls = options.tls().isPresent();
    System.setProperty("vertx.disableURIValidation", "true"); // Gatekeeper does it, and says why
    System.setProperty("quarkus.http.host", options.listen().host());
    System.setProperty(
        tls ? "quarkus.http.ssl-port" : "quarkus.http.port",
        Integer.toString(options.listen().port()));
    System.setProperty("quarkus.http.insecure-requests", tls ? "disabled" : "enabled");
    System.setProperty("quarkus.log.console.json.enabled", Boolean.toString(options.jsonLogs()));
  }

  private static Logger log() {
    return Logger.getLogger(Daemon.class.getName());
  }

  private static Started started() {
    return requireNonNull(started);
  }

  @Override
  public int run(String... arguments) throws IOException {
    begin();
    Quarkus.waitForExit();
    return 0;
  }

  private synchronized void begin() throws IOException {
    Engine engine = started().engine();
    Home home = started().home();
    DaemonOptions options = started().options();
    engine.scheduler().observe(started().metrics()::ended);
    gatekeeper.observe(started().metrics()::ended);
    options
        .tracingEndpoint()
        .ifPresent(
            endpoint ->
                engine
                    .scheduler()
                    .observe(parts.own(new Tracing(endpoint, options.tracingPercent()))::ended));
    Files.deleteIfExists(home.certificate());
    if (options.tls().isPresent()) {
      Tls tls = options.tls().get();
      tls.reload(home.certificate());
      parts.own(
          Chore.every(
              Duration.ofSeconds(2),
              "reloading the TLS certificate",
              () -> tls.reload(home.certificate())));
    }
    int port = options.tls().isPresent() ? server.getSecurePort() : server.getPort();
    String url = options.listen().url(options.tls().isPresent() ? "https" : "http", port);
    engine.runs().gate().grants().listeningOn(port);
    engine.serve(vertx, this::tellCondition);
    home.publish(url);
    log().info("listening on " + url + ", with isolation " + engine.description());
    log()
        .info(
            "the admin key is in "
                + home.adminKey()
                + (started().console().enabled() ? ", and the console at " + url + "/" : ""));
    Systemd.tell("READY=1");
    parts.own(Systemd.watchdog(this::probe));
  }

  /** The engine's upkeep calls this each second, which mends what a race may have left. */
  private void tellCondition() {
    Optional<String> obstacle = started().engine().obstacle();
    String now = obstacle.map(reason -> "not ready: " + reason).orElse("ready");
    health.publish(obstacle.isEmpty());
    String before = condition.getAndSet(now);
    if (!now.equals(before)) {
      Systemd.tell("STATUS=" + now);
      if (obstacle.isEmpty() || !before.isEmpty()) {
        log().info(now);
      }
    }
  }

  private void probe() throws IOException {
    started().engine().probe();
    for (var eventLoop : vertx.nettyEventLoopGroup()) {
      Waits.get(eventLoop.submit(() -> true), Duration.ofSeconds(30), "an event loop's answer");
    }
  }

  /** While the connections are still open, so that clients get their results. */
  synchronized void stop(@Observes ShutdownDelayInitiatedEvent event) throws IOException {
    Engine engine = started().engine();
    Duration drain = started().options().drain();
    Systemd.tell("STOPPING=1\nEXTEND_TIMEOUT_USEC=" + drain.plusMinutes(2).toMillis() * 1000);
    try (engine;
        parts) {
      engine.scheduler().drain(Duration.ZERO);
      tellCondition();
      engine.membership().ifPresent(Membership::retire);
      var deadline = Deadline.in(drain);
      engine.scheduler().drain(drain);
      if (engine.membership().isPresent()) {
        engine.membership().get().relay().awaitQuiet(deadline);
      }
      engine.scheduler().close();
      engine.sandboxes().close();
      engine.runs().gate().approvals().endWatches();
      gatekeeper.awaitQuiet(FAREWELL);
      engine.core().audit().note(Event.ofDaemon("daemon.stopped", engine.named(Map.of())));
      started().home().retract();
    }
  }

  static void addMetrics(@Observes Router router) {
    router
        .get("/q/metrics")
        .order(0)
        .handler(
            context ->
                Gatekeeper.serveText(
                    context,
                    "GetMetrics",
                    Scope.METRICS,
                    Metrics.MEDIA_TYPE,
                    started().metrics()::scrape));
  }

  @Produces
  @Singleton
  static Core core() {
    return started().engine().core();
  }

  @Produces
  @Singleton
  static ConsoleOptions console() {
    return started().console();
  }

  @Produces
  @Singleton
  static Sessions sessions(Core core, ConsoleOptions console) {
    return new Sessions(
        core.keys(), core.audit(), InstantSource.system(), console.sessionLifetime());
  }

  /** Gives the server its certificate. Without one, Quarkus serves no TLS. */
  @Singleton
  static final class Certificate implements HttpServerOptionsCustomizer {
    @Override
    public void customizeHttpsServer(HttpServerOptions server) {
      started()
          .options()
          .tls()
          .ifPresent(tls -> server.setKeyCertOptions(KeyCertOptions.wrap(tls)));
    }
  }
}

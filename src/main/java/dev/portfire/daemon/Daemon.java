package dev.portfire.daemon;

import static java.util.Objects.requireNonNull;

import dev.portfire.api.Health;
import dev.portfire.pool.Pool;
import dev.portfire.run.Runs;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Keys;
import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.QuarkusApplication;
import io.quarkus.runtime.ShutdownDelayInitiatedEvent;
import io.quarkus.vertx.http.HttpServer;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Produces;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/** The engine behind Quarkus. The engine starts first, so that a wrong setting fails at once. */
@Singleton
public final class Daemon implements QuarkusApplication {
  private record Started(Engine engine, Home home, Listen listen) {}

  private static @Nullable Started started;

  private final Health health;
  private final HttpServer server;

  Daemon(@org.eclipse.microprofile.health.Readiness Health health, HttpServer server) {
    this.health = health;
    this.server = server;
  }

  /** Returns when the daemon has stopped. It must be called before anything is logged. */
  public static int serve(Settings settings, Optional<String> address, int failure)
      throws IOException {
    System.setProperty("java.util.logging.manager", "org.jboss.logmanager.LogManager");
    Listen listen =
        Listen.parse(address.or(() -> settings.text(Setting.LISTEN)).orElse(Listen.DEFAULT));
    try (var _ = settings.home().claim()) {
      if (!listen.check().isLoopbackAddress()) {
        log()
            .warning(
                "listening beyond loopback: keys and code travel unencrypted, so put TLS in front");
      }
      try (var engine = new Engine(settings)) {
        started = new Started(engine, settings.home(), listen);
        System.setProperty("quarkus.http.host", listen.host());
        System.setProperty("quarkus.http.port", Integer.toString(listen.port()));
        var status = new AtomicInteger();
        Quarkus.run(Daemon.class, (_, error) -> status.set(error == null ? 0 : failure));
        return status.get();
      }
    }
  }

  private static Logger log() {
    return Logger.getLogger(Daemon.class.getName());
  }

  private static Started started() {
    return requireNonNull(started);
  }

  @Override
  public int run(String... arguments) throws IOException {
    String url = started().listen().url(server.getPort());
    started()
        .engine()
        .pool()
        .keepFilled(
            ready -> {
              health.publish(ready);
              if (ready) {
                log().info("ready");
              }
            });
    started().home().publish(url);
    log().info("listening on " + url + ", with isolation " + started().engine().description());
    log().info("the admin key is in " + started().home().adminKey());
    Quarkus.waitForExit();
    return 0;
  }

  /** While the connections are still open, so that clients hear of their runs' cancellation. */
  void stop(@Observes ShutdownDelayInitiatedEvent event) throws IOException {
    started().home().retract();
    started().engine().close();
  }

  @Produces
  @Singleton
  static Keys keys() {
    return started().engine().keys();
  }

  @Produces
  @Singleton
  static Pool pool() {
    return started().engine().pool();
  }

  @Produces
  @Singleton
  static Runs runs() {
    return started().engine().runs();
  }

  @Produces
  @Singleton
  static ByteBudget budget() {
    return started().engine().budget();
  }
}

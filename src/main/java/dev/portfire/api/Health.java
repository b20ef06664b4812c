package dev.portfire.api;

import grpc.health.v1.HealthOuterClass.HealthCheckResponse.ServingStatus;
import io.quarkus.grpc.runtime.health.GrpcHealthStorage;
import jakarta.inject.Singleton;
import java.util.List;
import org.eclipse.microprofile.health.HealthCheck;
import org.eclipse.microprofile.health.HealthCheckResponse;
import org.eclipse.microprofile.health.Readiness;

/** Ready means that a run would be taken. Anyone may ask, so the cause is only in the log. */
@Readiness
@Singleton
public final class Health implements HealthCheck {
  private final GrpcHealthStorage grpc;
  private volatile boolean ready;

  Health(GrpcHealthStorage grpc) {
    this.grpc = grpc;
  }

  @Override
  public HealthCheckResponse call() {
    return HealthCheckResponse.named("runs").status(ready).build();
  }

  /** REST and grpc.health.v1 say the same. */
  public void publish(boolean now) {
    ready = now;
    for (String service : List.of("", "portfire.v1.Runs")) {
      grpc.setStatus(service, now ? ServingStatus.SERVING : ServingStatus.NOT_SERVING);
    }
  }
}

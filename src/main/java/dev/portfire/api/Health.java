package dev.portfire.api;

import dev.portfire.pool.Pool;
import grpc.health.v1.HealthOuterClass.HealthCheckResponse.ServingStatus;
import io.quarkus.grpc.runtime.health.GrpcHealthStorage;
import jakarta.inject.Singleton;
import java.util.List;
import org.eclipse.microprofile.health.HealthCheck;
import org.eclipse.microprofile.health.HealthCheckResponse;
import org.eclipse.microprofile.health.Readiness;

/** Ready means that VMs can be started. Anyone may ask, so the cause is only in the log. */
@Readiness
@Singleton
public final class Health implements HealthCheck {
  private final Pool pool;
  private final GrpcHealthStorage grpc;

  Health(Pool pool, GrpcHealthStorage grpc) {
    this.pool = pool;
    this.grpc = grpc;
  }

  @Override
  public HealthCheckResponse call() {
    return HealthCheckResponse.named("pool").status(pool.isReady()).build();
  }

  /** Makes grpc.health.v1 say the same. */
  public void publish(boolean ready) {
    for (String service : List.of("", "portfire.v1.Runs")) {
      grpc.setStatus(service, ready ? ServingStatus.SERVING : ServingStatus.NOT_SERVING);
    }
  }
}

package dev.portfire.api;

import dev.portfire.api.v1.GetPoolRequest;
import dev.portfire.api.v1.PoolGrpc;
import dev.portfire.run.Json;
import dev.portfire.run.Runs;
import dev.portfire.tenant.ByteBudget;
import io.grpc.BindableService;
import io.grpc.ServerServiceDefinition;
import io.quarkus.grpc.GrpcService;
import java.util.Map;

/** The service portfire.v1.Pool. */
@GrpcService
public final class GrpcPool implements BindableService {
  private final Runs runs;
  private final ByteBudget budget;

  GrpcPool(Runs runs, ByteBudget budget) {
    this.runs = runs;
    this.budget = budget;
  }

  @Override
  public ServerServiceDefinition bindService() {
    return GrpcBinder.bind(
        PoolGrpc.getServiceDescriptor(),
        budget,
        Map.of(
            "GetPool",
            call -> {
              call.first(GetPoolRequest.getDefaultInstance());
              call.send(Json.tree(runs.status()), dev.portfire.api.v1.PoolStatus.newBuilder());
            }));
  }
}

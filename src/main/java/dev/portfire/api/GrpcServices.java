package dev.portfire.api;

import dev.portfire.api.v1.AuditGrpc;
import dev.portfire.api.v1.GateGrpc;
import dev.portfire.api.v1.KeysGrpc;
import dev.portfire.api.v1.PoolGrpc;
import dev.portfire.api.v1.TenantsGrpc;
import io.grpc.BindableService;
import io.grpc.ServerServiceDefinition;
import io.grpc.ServiceDescriptor;
import io.quarkus.grpc.GrpcService;
import java.util.Map;

/** The gRPC services whose every method is one of {@link Routes}. */
public final class GrpcServices {
  private GrpcServices() {}

  /** What they share. */
  public static class Routed {
    private final ServiceDescriptor service;
    private final Core core;

    Routed(ServiceDescriptor service, Core core) {
      this.service = service;
      this.core = core;
    }

    public ServerServiceDefinition bindService() {
      return GrpcBinder.bind(service, core, Map.of());
    }
  }

  /** portfire.v1.Pool. */
  @GrpcService
  public static final class PoolService extends Routed implements BindableService {
    PoolService(Core core) {
      super(PoolGrpc.getServiceDescriptor(), core);
    }
  }

  /** portfire.v1.Keys. */
  @GrpcService
  public static final class KeysService extends Routed implements BindableService {
    KeysService(Core core) {
      super(KeysGrpc.getServiceDescriptor(), core);
    }
  }

  /** portfire.v1.Tenants. */
  @GrpcService
  public static final class TenantsService extends Routed implements BindableService {
    TenantsService(Core core) {
      super(TenantsGrpc.getServiceDescriptor(), core);
    }
  }

  /** portfire.v1.Audit. */
  @GrpcService
  public static final class AuditService extends Routed implements BindableService {
    AuditService(Core core) {
      super(AuditGrpc.getServiceDescriptor(), core);
    }
  }

  /** portfire.v1.Gate. */
  @GrpcService
  public static final class GateService extends Routed implements BindableService {
    GateService(Core core) {
      super(GateGrpc.getServiceDescriptor(), core);
    }
  }

  /** portfire.v1.Sandboxes. */
  @GrpcService
  public static final class SandboxesService extends Routed implements BindableService {
    SandboxesService(Core core) {
      super(dev.portfire.api.v1.SandboxesGrpc.getServiceDescriptor(), core);
    }
  }

  /** portfire.v1.Guest. */
  @GrpcService
  public static final class GuestService extends Routed implements BindableService {
    GuestService(Core core) {
      super(dev.portfire.api.v1.GuestGrpc.getServiceDescriptor(), core);
    }
  }

  /** portfire.v1.Interpreter. */
  @GrpcService
  public static final class InterpreterService extends Routed implements BindableService {
    InterpreterService(Core core) {
      super(dev.portfire.api.v1.InterpreterGrpc.getServiceDescriptor(), core);
    }
  }

  /** portfire.v1.Templates. */
  @GrpcService
  public static final class TemplatesService extends Routed implements BindableService {
    TemplatesService(Core core) {
      super(dev.portfire.api.v1.TemplatesGrpc.getServiceDescriptor(), core);
    }
  }

  /** portfire.v1.Storage. */
  @GrpcService
  public static final class StorageService extends Routed implements BindableService {
    StorageService(Core core) {
      super(dev.portfire.api.v1.StorageGrpc.getServiceDescriptor(), core);
    }
  }
}

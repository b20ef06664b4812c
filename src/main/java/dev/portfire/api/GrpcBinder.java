package dev.portfire.api;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.Message;
import dev.portfire.tenant.ByteBudget;
import io.grpc.MethodDescriptor;
import io.grpc.ServerMethodDefinition;
import io.grpc.ServerServiceDefinition;
import io.grpc.ServiceDescriptor;
import java.util.List;
import java.util.Map;

/** Serves a generated service's methods with blocking code, each call on a virtual thread. */
final class GrpcBinder {
  private GrpcBinder() {}

  static ServerServiceDefinition bind(
      ServiceDescriptor service, ByteBudget budget, Map<String, GrpcCall.Work> methods) {
    List<ServerMethodDefinition<byte[], Message>> definitions =
        service.getMethods().stream()
            .map(
                method ->
                    define(method, budget, requireNonNull(methods.get(method.getBareMethodName()))))
            .toList();
    var descriptor =
        ServiceDescriptor.newBuilder(service.getName())
            .setSchemaDescriptor(service.getSchemaDescriptor());
    definitions.forEach(definition -> descriptor.addMethod(definition.getMethodDescriptor()));
    var bound = ServerServiceDefinition.builder(descriptor.build());
    definitions.forEach(bound::addMethod);
    return bound.build();
  }

  @SuppressWarnings("unchecked") // every generated reply is a Message
  private static ServerMethodDefinition<byte[], Message> define(
      MethodDescriptor<?, ?> method, ByteBudget budget, GrpcCall.Work work) {
    var replies = (MethodDescriptor.Marshaller<Message>) method.getResponseMarshaller();
    return ServerMethodDefinition.create(
        method.toBuilder(new GrpcCall.Unparsed(), replies)
            .setSchemaDescriptor(method.getSchemaDescriptor())
            .build(),
        (serverCall, headers) -> {
          var call = new GrpcCall(serverCall, headers, budget);
          // Vert.x tells a listener of a cancellation, but not of a lost connection.
          Gatekeeper.grpcRequest().addEndHandler(_ -> call.onCancel());
          Thread.startVirtualThread(() -> call.carryOut(work));
          return call;
        });
  }
}

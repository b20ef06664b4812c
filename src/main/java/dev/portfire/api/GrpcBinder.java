package dev.portfire.api;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElseGet;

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

  /** The methods that are not given are those of {@link Routes}. */
  static ServerServiceDefinition bind(
      ServiceDescriptor service, Core core, Map<String, GrpcCall.Work> methods) {
    List<ServerMethodDefinition<byte[], Message>> definitions =
        service.getMethods().stream()
            .map(
                method ->
                    define(
                        method,
                        core.budget(),
                        requireNonNullElseGet(
                            methods.get(method.getBareMethodName()), () -> routed(method, core))))
            .toList();
    var descriptor =
        ServiceDescriptor.newBuilder(service.getName())
            .setSchemaDescriptor(service.getSchemaDescriptor());
    definitions.forEach(definition -> descriptor.addMethod(definition.getMethodDescriptor()));
    var bound = ServerServiceDefinition.builder(descriptor.build());
    definitions.forEach(bound::addMethod);
    return bound.build();
  }

  private static GrpcCall.Work routed(MethodDescriptor<?, ?> method, Core core) {
    Route<?, ?> route =
        Routes.ALL.stream()
            .filter(each -> each.name().equals(method.getBareMethodName()))
            .findFirst()
            .orElseThrow();
    return call ->
        new GrpcWires(
                call,
                prototypeOf(method.getRequestMarshaller()),
                prototypeOf(method.getResponseMarshaller()))
            .serve(route, core);
  }

  private static Message prototypeOf(MethodDescriptor.Marshaller<?> marshaller) {
    return (Message)
        requireNonNull(
            ((MethodDescriptor.PrototypeMarshaller<?>) marshaller).getMessagePrototype());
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
          Visit visit = Visit.ofGrpc();
          visit.isFor(requireNonNull(method.getBareMethodName()));
          var call = new GrpcCall(serverCall, headers, visit, budget);
          // Vert.x tells a listener of a cancellation, but not of a lost connection.
          visit.onEnd(call::onCancel);
          Thread.startVirtualThread(() -> call.carryOut(work));
          return call;
        });
  }
}

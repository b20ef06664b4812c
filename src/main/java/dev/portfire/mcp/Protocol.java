package dev.portfire.mcp;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.io.Resources;
import dev.portfire.api.Core;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.run.Json;
import dev.portfire.sandbox.Client;
import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.json.schema.jackson2.DefaultJsonSchemaValidator;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.McpStatelessServerFeatures;
import io.modelcontextprotocol.server.McpStatelessServerHandler;
import io.modelcontextprotocol.spec.McpError;
import io.modelcontextprotocol.spec.McpSchema;
import io.modelcontextprotocol.spec.McpStatelessServerTransport;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/**
 * The SDK's server, with the tools that {@code mcp.json} describes. Each call runs on its own
 * thread.
 */
final class Protocol implements McpStatelessServerTransport {
  private static final String CLIENT = "client";

  private record Description(String instructions, List<McpSchema.Tool> tools) {}

  private final McpJsonMapper mapper = new JacksonMcpJsonMapper(new ObjectMapper());
  private final Tools tools;
  private @Nullable McpStatelessServerHandler handler;

  Protocol(Core core) {
    tools = new Tools(core);
    Description description = describe();
    McpServer.sync(this)
        .serverInfo(
            "portfire",
            requireNonNullElse(Protocol.class.getPackage().getImplementationVersion(), "0"))
        .instructions(description.instructions())
        .capabilities(McpSchema.ServerCapabilities.builder().tools(false).build())
        .jsonMapper(mapper)
        .jsonSchemaValidator(new DefaultJsonSchemaValidator())
        .immediateExecution(true)
        .tools(
            description.tools().stream()
                .map(tool -> new McpStatelessServerFeatures.SyncToolSpecification(tool, this::call))
                .toList())
        .build();
  }

  private Description describe() {
    try {
      return mapper.readValue(
          Resources.toByteArray(Resources.getResource(Protocol.class, "/mcp.json")),
          Description.class);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private McpSchema.CallToolResult call(
      McpTransportContext context, McpSchema.CallToolRequest request) {
    return tools.call(
        (Client) requireNonNull(context.get(CLIENT)),
        request.name(),
        Json.tree(requireNonNullElse(request.arguments(), Map.of())));
  }

  /** Within the API's own bounds on depth and size. */
  McpSchema.JSONRPCMessage parse(byte[] body) throws IOException {
    ObjectNode tree = Json.read(new ByteArrayInputStream(body), ObjectNode.class);
    try {
      return McpSchema.deserializeJsonRpcMessage(mapper, tree.toString());
    } catch (IOException | IllegalArgumentException e) {
      throw Refusal.invalid("request", "is not a JSON-RPC message");
    }
  }

  byte[] answer(Client client, McpSchema.JSONRPCRequest request) throws IOException {
    var context = McpTransportContext.create(Map.of(CLIENT, client));
    McpSchema.JSONRPCResponse response;
    try {
      if (request.params() == null && request.method().matches("initialize|tools/call")) {
        throw new IllegalArgumentException("params are required");
      }
      response =
          requireNonNull(handler)
              .handleRequest(context, request)
              .contextWrite(carried -> carried.put(McpTransportContext.KEY, context))
              .block();
    } catch (McpError e) {
      response = McpSchema.JSONRPCResponse.error(request.id(), e.getJsonRpcError());
    } catch (IllegalArgumentException e) {
      response =
          McpSchema.JSONRPCResponse.error(
              request.id(),
              new McpSchema.JSONRPCResponse.JSONRPCError(
                  McpSchema.ErrorCodes.INVALID_PARAMS, Text.printable(Text.cause(e), 300), null));
    }
    return mapper.writeValueAsBytes(requireNonNull(response));
  }

  @Override
  public void setMcpHandler(McpStatelessServerHandler given) {
    handler = given;
  }

  @Override
  public Mono<Void> closeGracefully() {
    return Mono.empty();
  }
}

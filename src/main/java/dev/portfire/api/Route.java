package dev.portfire.api;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.build.Templates;
import dev.portfire.gate.Gate;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.run.Json;
import dev.portfire.sandbox.Client;
import dev.portfire.sandbox.Sandboxes;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Locale;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * An operation. REST, gRPC and OpenAPI are all made from it.
 *
 * @param name its method in gRPC, and its id in OpenAPI
 * @param path its parameters, in braces, are fields of the request. The other fields are the body
 *     of a POST or a PUT, or else the query
 */
record Route<Q extends Record, R extends Record>(
    String name,
    String method,
    String path,
    String summary,
    Class<Q> request,
    Class<R> reply,
    Handler<Q, R> handler,
    Kind kind) {
  static final int MAX_BODY = 1 << 20;

  private static final Pattern PARAMETER = Pattern.compile("\\{(\\w+)}");

  /** What is streamed, if anything. */
  enum Kind {
    UNARY,
    /** The reply's type is that of each event. */
    EVENTS,
    DOWNLOAD,
    /** The request's fields are in the query. */
    UPLOAD
  }

  Route(
      String name,
      String method,
      String path,
      String summary,
      Class<Q> request,
      Class<R> reply,
      Handler<Q, R> handler) {
    this(name, method, path, summary, request, reply, handler, Kind.UNARY);
  }

  /** Its reply only says that it is done. */
  static <Q extends Record> Route<Q, Routes.Nothing> done(
      String name,
      String method,
      String path,
      String summary,
      Class<Q> request,
      BiConsumer<Call, Q> action) {
    return new Route<>(
        name,
        method,
        path,
        summary,
        request,
        Routes.Nothing.class,
        (call, fields) -> {
          action.accept(call, fields);
          return new Routes.Nothing();
        });
  }

  static <Q extends Record, R extends Record> Route<Q, R> events(
      String name,
      String method,
      String path,
      String summary,
      Class<Q> request,
      Class<R> event,
      BiConsumer<Call, Q> action) {
    return new Route<>(
        name,
        method,
        path,
        summary,
        request,
        event,
        (call, fields) -> {
          action.accept(call, fields);
          return null;
        },
        Kind.EVENTS);
  }

  static <Q extends Record> Route<Q, Routes.Chunk> download(
      String name, String path, String summary, Class<Q> request, BiConsumer<Call, Q> action) {
    return new Route<>(
        name,
        "GET",
        path,
        summary,
        request,
        Routes.Chunk.class,
        (call, fields) -> {
          action.accept(call, fields);
          return null;
        },
        Kind.DOWNLOAD);
  }

  /** What a handler has at hand. */
  record Call(Core core, Caller caller, ByteBudget.Share memory, Wires wires) {
    Sandboxes sandboxes() {
      Sandboxes sandboxes = core.sandboxes();
      if (sandboxes == null) {
        throw new Refusal(ErrorCode.FORBIDDEN, "this engine has no sandboxes");
      }
      return sandboxes;
    }

    Templates templates() {
      Templates templates = core.templates();
      if (templates == null) {
        throw new Refusal(ErrorCode.FORBIDDEN, "this engine builds no templates");
      }
      return templates;
    }

    Inspections inspections() {
      Inspections inspections = core.inspections();
      if (inspections == null) {
        throw new Refusal(ErrorCode.FORBIDDEN, "this engine makes no inspections");
      }
      return inspections;
    }

    Client client() {
      return new Client(caller, memory, wires.hungUp());
    }

    Gate gate() {
      return core.runs().gate();
    }
  }

  interface Handler<Q, R> {
    /** Null if the reply was streamed. */
    @Nullable R handle(Call call, Q request) throws InterruptedException;
  }

  @Nullable R answer(Call call, JsonNode fields) throws InterruptedException {
    return handler.handle(call, Json.read(fields, request));
  }

  boolean hasBody() {
    return kind != Kind.UPLOAD && method.matches("POST|PUT");
  }

  boolean isAt(String otherMethod, String otherPath) {
    return method.equals(otherMethod) && path.equals(otherPath);
  }

  int status() {
    return name.startsWith("Create") ? 201 : 200;
  }

  List<String> parameters() {
    return PARAMETER.matcher(path).results().map(found -> found.group(1)).toList();
  }

  String pathWith(String replacement) {
    return PARAMETER.matcher(path).replaceAll(replacement);
  }

  static String wireName(RecordComponent field) {
    return field.getName().replaceAll("[A-Z]", "_$0").toLowerCase(Locale.ROOT);
  }
}

package dev.portfire.api;

import com.fasterxml.jackson.databind.JsonNode;
import dev.portfire.gate.Gate;
import dev.portfire.run.Json;
import dev.portfire.tenant.ByteBudget;
import dev.portfire.tenant.Caller;
import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * An operation with one request and one reply. REST, gRPC and OpenAPI are all made from it.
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
    Handler<Q, R> handler) {
  static final int MAX_BODY = 1 << 20;

  private static final Pattern PARAMETER = Pattern.compile("\\{(\\w+)}");

  /** What a handler has at hand. */
  record Call(Core core, Caller caller, ByteBudget.Share memory) {
    Gate gate() {
      return core.runs().gate();
    }
  }

  interface Handler<Q, R> {
    R handle(Call call, Q request) throws InterruptedException;
  }

  R answer(Call call, JsonNode fields) throws InterruptedException {
    return handler.handle(call, Json.read(fields, request));
  }

  boolean hasBody() {
    return method.equals("POST") || method.equals("PUT");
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

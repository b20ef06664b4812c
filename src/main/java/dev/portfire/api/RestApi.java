package dev.portfire.api;

import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.run.Json;
import dev.portfire.run.Run;
import dev.portfire.run.RunRequest;
import dev.portfire.run.RunResult;
import dev.portfire.run.Runs;
import dev.portfire.tenant.ByteBudget;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.ClientErrorException;
import jakarta.ws.rs.HeaderParam;
import jakarta.ws.rs.NotAllowedException;
import jakarta.ws.rs.NotFoundException;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.Produces;
import jakarta.ws.rs.QueryParam;
import java.io.IOException;
import java.util.concurrent.CompletionStage;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.jboss.resteasy.reactive.server.ServerExceptionMapper;
import org.jspecify.annotations.Nullable;

/**
 * Starting a run, and writing to it. {@link Routes} has the rest. Bodies are read and written by
 * {@link Exchange}, whatever their declared type.
 */
@Path("/v1")
@Produces("*/*")
@APIResponse(
    responseCode = "default",
    description = "The call failed. With 429 and 503, nothing ran.",
    content =
        @Content(mediaType = Problem.MEDIA_TYPE, schema = @Schema(implementation = Problem.class)))
public final class RestApi {
  static final String RUN_ID = "Portfire-Run-Id";

  private final Runs runs;
  private final ByteBudget budget;

  RestApi(Core core) {
    this.runs = core.runs();
    this.budget = core.budget();
  }

  @POST
  @Path("runs")
  @Operation(operationId = "Run", summary = "Runs code in a fresh VM.")
  @RequestBody(
      required = true,
      content =
          @Content(
              mediaType = "application/json",
              schema = @Schema(implementation = RunRequest.class)))
  @APIResponse(
      responseCode = "200",
      description = "Whatever the program did: as one result, or as events.",
      content = {
        @Content(
            mediaType = "application/json",
            schema = @Schema(implementation = RunResult.class)),
        @Content(mediaType = "application/x-ndjson", schema = @Schema(ref = "RunEvent")),
        @Content(mediaType = "text/event-stream", schema = @Schema(ref = "RunEvent"))
      })
  @APIResponse(
      responseCode = "202",
      description = "An async run, as it stands. Location names it.",
      content =
          @Content(
              mediaType = "application/json",
              schema = @Schema(implementation = RunResult.class)))
  public CompletionStage<Void> run(
      RoutingContext context,
      @Parameter(
              description =
                  "A repeat with the same key runs nothing, and gets the first run's reply.")
          @HeaderParam("Idempotency-Key")
          @Nullable String idempotencyKey) {
    return Exchange.serve(
        context,
        "Run",
        budget,
        RunRequest.MAX_BYTES,
        (exchange, body) -> {
          Submission submission =
              Submission.of(
                  runs,
                  exchange.caller(),
                  Json.read(body, RunRequest.class),
                  new Runs.Envelope(idempotencyKey, exchange.header("traceparent")),
                  exchange.memory());
          exchange.header(RUN_ID, submission.run().id());
          if (submission.async()) {
            exchange.header("Location", "/v1/runs/" + submission.run().id());
            exchange.send(202, submission.run().standing());
          } else {
            report(submission.started(exchange::onHangUp), exchange);
          }
        });
  }

  private static void report(Run run, Exchange exchange) throws IOException, InterruptedException {
    try (var _ = run.chargeTo(exchange.memory())) {
      if (exchange.format() == Format.RESULT) {
        RunResult result = run.await();
        run.serverTiming(exchange.age())
            .ifPresent(timing -> exchange.header("Server-Timing", timing));
        exchange.send(200, result);
      } else {
        stream(run, exchange.format(), exchange.reply(200, exchange.format().mediaType()));
      }
    }
  }

  private static void stream(Run run, Format format, Reply reply)
      throws IOException, InterruptedException {
    reply.flush();
    run.followAll(
        output -> {
          format.event(reply, output);
          reply.flush();
        });
    try {
      format.event(reply, run.await());
    } catch (Refusal refusal) {
      format.event(reply, Problem.of(refusal));
    }
    reply.end();
  }

  @POST
  @Path("runs/{id}/stdin")
  @Operation(
      operationId = "WriteStdin",
      summary = "Writes to a run that was started with stdin_open.")
  @RequestBody(
      content =
          @Content(
              mediaType = "application/octet-stream",
              schema = @Schema(type = SchemaType.STRING, format = "binary")))
  @APIResponse(responseCode = "204", description = "The data is on its way to the program.")
  public CompletionStage<Void> writeStdin(
      RoutingContext context,
      @PathParam("id") String id,
      @Parameter(
              description = "Ends stdin after this data.",
              schema = @Schema(type = SchemaType.BOOLEAN))
          @QueryParam("close")
          @Nullable String close) {
    return Exchange.serve(
        context,
        "WriteStdin",
        runs.stdinBudget(),
        Runs.MAX_STDIN_WRITE,
        (exchange, body) -> {
          if (close != null && !close.matches("(?i)true|false")) {
            throw Refusal.invalid("close", "must be true or false");
          }
          runs.writeStdin(
              exchange.caller(), id, Bytes.wrap(body.readAllBytes()), Boolean.parseBoolean(close));
          exchange.reply(204, Format.RESULT.mediaType()).end();
        });
  }

  /** What goes wrong before one of the methods above is reached. */
  static final class Unrouted {
    @ServerExceptionMapper
    jakarta.ws.rs.core.Response refuse(Throwable failure, RoutingContext context) {
      String call = Text.quote(context.request().method() + " " + context.request().path());
      Refusal refusal =
          switch (failure) {
            case NotFoundException _ when !Routes.hasPath(context.request().path()) ->
                new Refusal(ErrorCode.NOT_FOUND, "there is no " + call);
            case NotFoundException _, NotAllowedException _ ->
                new Refusal(
                    ErrorCode.METHOD_NOT_ALLOWED, "there is no " + call + ", but other methods");
            case ClientErrorException _, IllegalArgumentException _ ->
                Refusal.invalid("request", Text.printable(Text.cause(failure), 200));
            default -> Refusal.from(failure);
          };
      Visit.find(context).ifPresent(visit -> visit.wasRefused(refusal));
      Problem problem = Problem.of(refusal);
      return jakarta.ws.rs.core.Response.status(problem.status())
          .type(Problem.MEDIA_TYPE)
          .entity(Json.tree(problem).toString())
          .build();
    }
  }
}

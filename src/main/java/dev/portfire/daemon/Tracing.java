package dev.portfire.daemon;

import dev.portfire.run.Report;
import dev.portfire.run.RunResult;
import dev.portfire.run.Timeline;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.propagation.TextMapGetter;
import io.opentelemetry.exporter.otlp.http.trace.OtlpHttpSpanExporter;
import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.BatchSpanProcessor;
import io.opentelemetry.sdk.trace.samplers.Sampler;
import java.io.Closeable;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A span for each run and for each of its phases, sent by OTLP over HTTP. They are made from the
 * run's timeline after its reply, so tracing costs a run nothing.
 */
final class Tracing implements Closeable {
  private static final TextMapGetter<String> ONE_HEADER =
      new TextMapGetter<>() {
        @Override
        public Iterable<String> keys(String traceparent) {
          return List.of("traceparent");
        }

        @Override
        public @Nullable String get(@Nullable String traceparent, String name) {
          return name.equals("traceparent") ? traceparent : null;
        }
      };

  private final SdkTracerProvider provider;
  private final Tracer tracer;

  /** The operator's share holds whatever a client's context asks for. */
  Tracing(String endpoint, long percent) {
    provider =
        SdkTracerProvider.builder()
            .setResource(Resource.getDefault().toBuilder().put("service.name", "portfire").build())
            .setSampler(Sampler.traceIdRatioBased(percent / 100.0))
            .addSpanProcessor(
                BatchSpanProcessor.builder(
                        OtlpHttpSpanExporter.builder().setEndpoint(endpoint).build())
                    .setScheduleDelay(Duration.ofSeconds(1))
                    .build())
            .build();
    tracer = provider.get("dev.portfire");
  }

  void ended(Report report) {
    RunResult run = report.run();
    Timeline timeline = report.timeline();
    Span whole =
        tracer
            .spanBuilder("run")
            .setSpanKind(SpanKind.SERVER)
            .setParent(
                W3CTraceContextPropagator.getInstance()
                    .extract(Context.root(), report.traceparent(), ONE_HEADER))
            .setStartTimestamp(timeline.began())
            .setAttribute("portfire.run.id", run.id())
            .setAttribute("portfire.tenant", run.tenant())
            .setAttribute("portfire.status", run.status().word())
            .startSpan();
    if (run.start() != null) {
      whole.setAttribute("portfire.start", run.start().word());
    }
    if (run.error() != null) {
      whole.setStatus(StatusCode.ERROR, run.error().code().word());
    }
    for (Timeline.Stretch stretch : timeline.stretches()) {
      tracer
          .spanBuilder(stretch.phase().word())
          .setParent(Context.root().with(whole))
          .setStartTimestamp(stretch.began())
          .startSpan()
          .end(stretch.began().plus(stretch.took()));
    }
    whole.end(timeline.began().plus(timeline.took()));
  }

  @Override
  public void close() {
    provider.shutdown().join(5, TimeUnit.SECONDS);
  }
}

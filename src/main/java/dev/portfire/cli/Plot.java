package dev.portfire.cli;

import static dev.portfire.cli.BenchCommand.format;
import static java.util.stream.Collectors.joining;

import com.google.common.html.HtmlEscapers;
import java.util.List;
import java.util.function.DoubleUnaryOperator;

/** The benchmark as SVG: the latencies on a scale of logarithms, and answers against arrivals. */
final class Plot {
  private static final int WIDTH = 860;
  private static final int LEFT = 280;
  private static final int SPAN = 480;
  private static final int ROW = 24;
  private static final int CURVE_HEIGHT = 220;
  private static final String INK = "#2a6099";
  private static final String GRID = "#cccccc";

  private final StringBuilder shapes = new StringBuilder();
  private double top = 24;

  private Plot() {}

  static String of(
      String title, List<BenchReport.Latency> latencies, List<BenchReport.Point> curve) {
    var plot = new Plot();
    plot.heading(title);
    plot.draw(latencies);
    if (!curve.isEmpty()) {
      plot.drawCurve(curve);
    }
    return format(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\""
            + " font-family=\"sans-serif\" font-size=\"13\">%n"
            + "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>%n%s</svg>%n",
        WIDTH, plot.top, plot.shapes);
  }

  private void draw(List<BenchReport.Latency> latencies) {
    heading("Milliseconds: a dot at p50, and a line to p99");
    double slowest =
        latencies.stream().mapToDouble(each -> each.samples().percentile(99)).max().orElse(1);
    int decades = (int) Math.log10(Math.max(1, slowest)) + 1;
    DoubleUnaryOperator x = ms -> LEFT + SPAN * Math.log10(Math.max(1, ms)) / decades;
    double bottom = top + ROW * latencies.size();
    for (int decade = 0; decade <= decades; decade++) {
      double at = x.applyAsDouble(Math.pow(10, decade));
      line(at, top - ROW / 2.0, at, bottom - ROW / 2.0, GRID);
      text(at, bottom + 4, "middle", format("%,.0f", Math.pow(10, decade)));
    }
    for (BenchReport.Latency latency : latencies) {
      double median = x.applyAsDouble(latency.samples().median());
      double tail = x.applyAsDouble(latency.samples().percentile(99));
      text(LEFT - 12, top + 4, "end", latency.title());
      line(median, top, tail, top, INK);
      dot(median, top);
      text(tail + 10, top + 4, "start", format("%.1f", latency.samples().median()));
      top += ROW;
    }
    top += 2 * ROW;
  }

  private void drawCurve(List<BenchReport.Point> curve) {
    heading("Runs answered per second, against runs offered");
    double widest = curve.stream().mapToDouble(BenchReport.Point::offered).max().orElseThrow();
    double highest =
        curve.stream().mapToDouble(point -> point.load().perSecond()).reduce(1, Math::max);
    double bottom = top + CURVE_HEIGHT;
    DoubleUnaryOperator x = offered -> LEFT + SPAN * offered / widest;
    DoubleUnaryOperator y = answered -> bottom - CURVE_HEIGHT * answered / highest;
    for (double level : List.of(0.0, highest / 2, highest)) {
      line(LEFT, y.applyAsDouble(level), LEFT + SPAN, y.applyAsDouble(level), GRID);
      text(LEFT - 12, y.applyAsDouble(level) + 4, "end", format("%.1f", level));
    }
    shapes.append(
        curve.stream()
            .map(
                point ->
                    format(
                        "%.1f,%.1f",
                        x.applyAsDouble(point.offered()),
                        y.applyAsDouble(point.load().perSecond())))
            .collect(
                joining(
                    " ", "<polyline fill=\"none\" stroke=\"" + INK + "\" points=\"", "\"/>\n")));
    for (BenchReport.Point point : curve) {
      dot(x.applyAsDouble(point.offered()), y.applyAsDouble(point.load().perSecond()));
      text(
          x.applyAsDouble(point.offered()), bottom + 18, "middle", format("%.1f", point.offered()));
    }
    top = bottom + 2 * ROW;
  }

  private void heading(String words) {
    text(16, top, "start", words);
    top += ROW + 4;
  }

  private void text(double x, double y, String anchor, String words) {
    shapes.append(
        format(
            "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s</text>%n",
            x, y, anchor, HtmlEscapers.htmlEscaper().escape(words)));
  }

  private void line(double x1, double y1, double x2, double y2, String colour) {
    shapes.append(
        format(
            "<line x1=\"%.1f\" y1=\"%.1f\" x2=\"%.1f\" y2=\"%.1f\" stroke=\"%s\"/>%n",
            x1, y1, x2, y2, colour));
  }

  private void dot(double x, double y) {
    shapes.append(format("<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\" fill=\"%s\"/>%n", x, y, INK));
  }
}

package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.daemon.Setting;
import dev.portfire.image.Attributes;
import dev.portfire.image.Entry;
import dev.portfire.image.TarWriter;
import dev.portfire.model.Chore;
import dev.portfire.model.Digests;
import dev.portfire.model.Ids;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.io.OutputStream;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;

/** Templates, each figure beside its baseline. It builds the shipped ones that it needs. */
final class BenchTemplates {
  static final Map<Setting, String> SETTINGS =
      Map.of(Setting.POOL_SIZE, "0", Setting.SANDBOXES_POOL_SIZE, "0");

  private static final int SAMPLES = 5;
  private static final int CASES = 100;
  private static final int TAR_BLOCK = 512;
  private static final Map<String, Object> LIMITS =
      Map.of("cpu_percent", 100, "timeout_ms", 600_000);

  private static final String GROUP_BY =
      "import pandas; print(pandas.DataFrame({'k': [1, 1], 'v': [2, 3]}).groupby('k').v.sum()[1])";
  private static final String DOUBLER =
      "#include <stdio.h>\nint main() { int n; scanf(\"%d\", &n); printf(\"%d\\n\", 2 * n); }";
  private static final String DOCKERFILE =
      """
      FROM base
      RUN python3 -m venv --without-pip /opt/venv
      ENV PATH=/opt/venv/bin:$PATH
      RUN echo built >/opt/note
      """;

  private final BenchDaemon daemon;
  private final RemoteService api;

  BenchTemplates(BenchDaemon daemon) {
    this.daemon = daemon;
    api = daemon.api();
  }

  void measure(int imageMib) throws IOException {
    BenchCommand.print("%n%-34s %7s %9s %9s", "templates", "samples", "p50 ms", "p99 ms");
    measurePandas();
    measureCases();
    measureRebuild();
    measureNode();
    BenchCommand.print(
        "%n%-34s %9s %9s  %s", "importing an image", "s", "MiB/s", "the daemon's resident MiB");
    measureImport(Math.ceilDiv(imageMib, 4));
    measureImport(imageMib);
  }

  private static double millisecondsOf(Chore.Work work) throws IOException {
    long began = System.nanoTime();
    work.run();
    return (System.nanoTime() - began) / 1e6;
  }

  private static Samples single(double milliseconds) {
    var samples = new Samples();
    samples.add(milliseconds);
    return samples;
  }

  /** The output, its own or its last case's, must be right. */
  private Map<String, Object> run(Map<String, Object> fields, String output) throws IOException {
    Map<String, Object> request = new HashMap<>(fields);
    request.put("limits", LIMITS);
    Map<String, Object> result = daemon.run(request);
    List<?> cases = Trees.list(result, "cases");
    if (!Objects.equals(result.get("exit_code"), 0)
        || !Trees.at(cases.isEmpty() ? result : cases.getLast(), "stdout")
            .orElse("")
            .equals(output)) {
      throw new IOException("a run went wrong: " + result);
    }
    return result;
  }

  /** By the programs' own wall time, so that no VM's start is in it. */
  private void compare(
      String what,
      Map<String, Object> ready,
      Map<String, Object> fresh,
      String output,
      boolean pooled)
      throws IOException {
    List<Samples> both = List.of(new Samples(), new Samples());
    for (int tries = 0; both.getLast().count() < SAMPLES; tries++) {
      if (tries == 10 * SAMPLES) {
        throw new IOException("the pool for " + what + " did not fill");
      }
      boolean isFresh = both.getFirst().count() > both.getLast().count();
      daemon.settle();
      Map<String, Object> result = run(isFresh ? fresh : ready, output);
      if (!pooled || Objects.equals(result.get("start"), "warm")) {
        both.get(isFresh ? 1 : 0)
            .add(Double.parseDouble(Trees.at(result, "usage.wall_ms").orElseThrow().toString()));
      }
      Waits.sleep(Duration.ofSeconds(pooled ? 10 : 0));
    }
    BenchCommand.row(what + ", started afresh", both.getLast(), "");
    BenchCommand.row(
        what + ", started ahead",
        both.getFirst(),
        BenchCommand.format("%.1f x faster", both.getLast().median() / both.getFirst().median()));
  }

  private void measurePandas() throws IOException {
    compare(
        "pandas",
        Map.of("template", "data-science", "code", GROUP_BY),
        Map.of("template", "data-science", "command", List.of("python3", "-c", GROUP_BY)),
        "5\n",
        false);
  }

  private void measureNode() throws IOException {
    Map<String, Object> ready = Map.of("language", "javascript", "code", "console.log(1)");
    Map<String, Object> fresh = new HashMap<>(ready);
    fresh.put("env", Map.of("NODE_ENV", "")); // which a parked one does not take
    compare("Node", ready, fresh, "1\n", true);
  }

  private void measureCases() throws IOException {
    Map<String, Object> one = Map.of("language", "c", "code", DOUBLER, "stdin", "21");
    run(one, "42\n");
    double runs = 0;
    for (int i = 0; i < CASES; i++) {
      daemon.settle();
      runs += millisecondsOf(() -> run(one, "42\n"));
    }
    Map<String, Object> all =
        Map.of(
            "language",
            "c",
            "code",
            DOUBLER,
            "cases",
            Collections.nCopies(CASES, Map.of("stdin", "21")));
    var cases = new Samples();
    for (int i = 0; i < SAMPLES; i++) {
      daemon.settle();
      cases.add(millisecondsOf(() -> run(all, "42\n")));
    }
    BenchCommand.row(CASES + " runs of a C program", single(runs), "");
    BenchCommand.row(
        CASES + " cases",
        cases,
        BenchCommand.format("%.1f%% of the runs", 100 * cases.median() / runs));
  }

  private void build(Map<String, Object> request) throws IOException {
    api.call("POST", "/v1/templates", request);
  }

  private void measureRebuild() throws IOException {
    Map<String, Object> request = Map.of("name", "built", "dockerfile", DOCKERFILE);
    double first = millisecondsOf(() -> build(request));
    var again = new Samples();
    for (int i = 0; i < SAMPLES; i++) {
      again.add(millisecondsOf(() -> build(request)));
    }
    BenchCommand.row("a build with two RUNs", single(first), "");
    BenchCommand.row(
        "the same again",
        again,
        BenchCommand.format("%.2f%% of the first", 100 * again.median() / first));
  }

  /** From the upload's first byte until the template has been tried in a VM. */
  private void measureImport(int mib) throws IOException {
    List<Long> resident = new CopyOnWriteArrayList<>(List.of(daemon.footprint().residentMib()));
    double took;
    try (var _ =
        Chore.every(
            Duration.ofMillis(200),
            "watching memory",
            () -> resident.add(daemon.footprint().residentMib()))) {
      took =
          millisecondsOf(
              () -> {
                Object id = api.upload("/v1/uploads", Map.of(), out -> save(mib, out)).get("id");
                build(Map.of("name", "imported", "archive", String.valueOf(id)));
              });
    }
    BenchCommand.print(
        "%-34s %9.1f %9.1f  %d before, %d at most",
        "of " + mib + " MiB",
        took / 1000,
        mib * 1000 / took,
        resident.getFirst(),
        Collections.max(resident));
  }

  /** As docker save writes it, with one layer of files of 1 MiB. */
  private static void save(int mib, OutputStream out) throws IOException {
    byte[] piece = Ids.randomBytes(1 << 20);
    MessageDigest digest = Digests.sha256();
    var archive = new TarWriter(out);
    archive.add(
        file("layer.tar", (long) mib * (piece.length + TAR_BLOCK) + 2 * TAR_BLOCK),
        body -> {
          var layer = new TarWriter(new DigestOutputStream(body, digest));
          for (int i = 0; i < mib; i++) {
            layer.add(file("data/" + i, piece.length), content -> content.write(piece));
          }
          layer.finish();
        });
    for (Map.Entry<String, String> document :
        Map.of(
                "config.json",
                "{\"os\": \"linux\", \"architecture\": \"amd64\", \"rootfs\": {\"diff_ids\": [\"sha256:%s\"]}}"
                    .formatted(Digests.hex(digest)),
                "manifest.json",
                "[{\"Config\": \"config.json\", \"Layers\": [\"layer.tar\"]}]")
            .entrySet()) {
      byte[] text = document.getValue().getBytes(UTF_8);
      archive.add(file(document.getKey(), text.length), body -> body.write(text));
    }
    archive.finish();
  }

  private static Entry file(String name, long size) {
    return Entry.put(name, Attributes.plain(Attributes.FILE | 0644), "", size);
  }
}

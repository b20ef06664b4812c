package dev.portfire.run;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.channel.GuestFiles;
import dev.portfire.gate.Permit;
import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Isolation;
import dev.portfire.model.Limit;
import dev.portfire.model.Limits;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.sandbox.Fields;
import dev.portfire.sandbox.Globs;
import dev.portfire.sandbox.Harvest;
import dev.portfire.sandbox.Program;
import dev.portfire.sandbox.RelativePaths;
import dev.portfire.template.ImageConfig;
import dev.portfire.template.Template;
import dev.portfire.template.Toolchain;
import dev.portfire.tenant.LimitPolicy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A request that has passed every check, with its defaults filled in. */
record Plan(
    Template template,
    Program program,
    Limits limits,
    Bytes stdin,
    boolean stdinOpen,
    Globs collect,
    Map<String, String> metadata,
    boolean async,
    boolean stored,
    Steps steps,
    Permit permit,
    Isolation isolation) {
  private static final int MAX_FILES = 10_000;
  private static final int MAX_INODES = 60_000;
  private static final int PAGE = 4096;

  static Plan of(RunRequest request, Template template, LimitPolicy policy) {
    return of(request, template, policy, _ -> null, Isolation.MICROVM);
  }

  /** The tenant's own defaults come before the policy's. */
  static Plan of(
      RunRequest request,
      Template template,
      LimitPolicy policy,
      Function<Limit, @Nullable Long> usual,
      Isolation isolation) {
    RunRequest.RequestedLimits asked = request.limits();
    Limits limits =
        policy.resolve(
            limit ->
                asked == null || asked.of(limit) == null ? usual.apply(limit) : asked.of(limit));
    Program.Entry entry = entry(request, template);
    var program =
        new Program(
            entry,
            Fields.strings("args", request.args()),
            WasmOptions.addTo(Fields.variables(request.env()), request.wasm(), entry),
            files(request.files()));
    Fields.checkCommandLine(
        "args",
        request.env(),
        Stream.of(request.command(), request.args())
            .filter(Objects::nonNull)
            .flatMap(List::stream)
            .toList());
    checkRoom(program, limits);
    if (request.mayRunAgain()
        && (!request.inBackground() || Objects.equals(request.stdinOpen(), true))) {
      throw Refusal.invalid("retryable", "is for an async run whose stdin is not kept open");
    }
    if (request.inBackground() && Objects.equals(request.store(), false)) {
      throw Refusal.invalid(
          "store", "cannot be false for an async run, whose result is fetched later");
    }
    return new Plan(
        template,
        program,
        limits,
        Fields.either("stdin", request.stdin(), request.stdinBase64()).orElse(Bytes.EMPTY),
        Objects.equals(request.stdinOpen(), true),
        new Globs("collect", Fields.strings("collect", request.collect())),
        Fields.metadata(request.metadata()),
        request.inBackground(),
        request.inBackground() || Objects.equals(request.store(), true),
        Steps.of(request, limits, policy),
        Permit.NONE,
        isolation);
  }

  Plan under(Permit granted) {
    return new Plan(
        template, program, limits, stdin, stdinOpen, collect, metadata, async, stored, steps,
        granted, isolation);
  }

  /** Those that size its VM. */
  Limits largest() {
    return program.compiler().isPresent() ? steps.compiler() : limits;
  }

  /** How long its processes can take, all together. */
  Duration longest() {
    return Duration.ofMillis(
        (program.compiler().isPresent() ? steps.compiler().timeoutMs() : 0)
            + (steps.cases().isEmpty()
                ? limits.timeoutMs()
                : Math.min(
                    2 * steps.allCasesMs(),
                    steps.cases().stream().mapToLong(each -> each.limits().timeoutMs()).sum())));
  }

  long inputBytes() {
    return stdin.length()
        + steps.inputBytes()
        + program.allFiles().stream().mapToLong(file -> file.content().length()).sum();
  }

  /** The most that the run can take of the daemon's heap. Output is held as bytes and as text. */
  long heapMib() {
    long collected = collect.isEmpty() ? 0 : Harvest.MAX_BYTES;
    return 1
        + permit.heapMib()
        + ((inputBytes()
                + (stored ? 3 : 1) * collected
                + (stored ? 16 : 12) * Math.max(limits.outputBytes(), steps.outputBytes()))
            >> 20);
  }

  private static Program.Entry entry(RunRequest request, Template template) {
    Optional<Bytes> code = Fields.either("code", request.code(), request.codeBase64());
    if (request.language() != null) {
      template.toolchain(request.language());
    }
    if (request.command() == null && code.isPresent()) {
      Toolchain toolchain = template.toolchain(request.language());
      return new Program.Source(toolchain, toolchain.tidy(code.get()));
    }
    if (request.command() == null) {
      ImageConfig image = template.traits().config();
      if (image.start(List.of()).isEmpty()) {
        throw Refusal.invalid("code", "is required, unless there is a command");
      }
      return new Program.Default(image);
    }
    List<String> words = Fields.strings("command", request.command());
    if (code.isPresent()) {
      throw Refusal.invalid("command", "cannot be given together with code");
    }
    if (words.isEmpty() || words.getFirst().isEmpty()) {
      throw Refusal.invalid("command", "must begin with a program's name");
    }
    return new Program.Command(words);
  }

  private static List<GuestFiles.Upload> files(@Nullable List<RunRequest.InputFile> given) {
    List<RunRequest.InputFile> files = requireNonNullElse(given, List.of());
    if (files.size() > MAX_FILES) {
      throw Refusal.of(ErrorCode.REQUEST_TOO_LARGE, "files", "there are over " + MAX_FILES);
    }
    List<GuestFiles.Upload> uploads = new ArrayList<>();
    for (RunRequest.InputFile file : files) {
      String field = "files[" + uploads.size() + "]";
      String path = file.path();
      if (path == null || path.endsWith("/")) {
        throw Refusal.invalid(field + ".path", "must name a file");
      }
      uploads.add(
          new GuestFiles.Upload(
              RelativePaths.check(field + ".path", path),
              Fields.either(field + ".content", file.content(), file.contentBase64())
                  .orElseThrow(
                      () ->
                          Refusal.invalid(
                              field + ".content", "is required, unless there is content_base64")),
              Objects.equals(file.executable(), true)));
    }
    return uploads;
  }

  /** No file may be in another's way, and all must fit in the scratch space. */
  private static void checkRoom(Program program, Limits limits) {
    List<GuestFiles.Upload> all = program.allFiles();
    Set<String> files = new HashSet<>();
    Set<String> directories = new HashSet<>();
    long bytes = 0;
    int index = program.files().size() - all.size();
    for (GuestFiles.Upload file : all) {
      String path = file.path();
      boolean clash = directories.contains(path) || !files.add(path);
      for (int end = path.lastIndexOf('/');
          end > 0 && directories.add(path.substring(0, end));
          end = path.lastIndexOf('/', end - 1)) {
        clash |= files.contains(path.substring(0, end));
      }
      if (clash) {
        throw Refusal.invalid(
            "files[" + index + "].path",
            Text.quote(path) + " clashes with another file, or with the program's own");
      }
      if (files.size() + directories.size() > MAX_INODES) {
        throw Refusal.of(
            ErrorCode.REQUEST_TOO_LARGE,
            "files",
            "with their directories, there are over " + MAX_INODES);
      }
      bytes += Math.ceilDiv(file.content().length(), PAGE) * (long) PAGE;
      index++;
    }
    if (bytes > limits.tmpMib() << 20) {
      throw Refusal.of(
          ErrorCode.REQUEST_TOO_LARGE,
          program.files().isEmpty() ? "code" : "files",
          "the program and its files take "
              + bytes
              + " bytes in whole pages, which is over limits.tmp_mib ("
              + limits.tmpMib()
              + ")");
    }
  }
}

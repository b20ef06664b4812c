package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.Account;
import dev.portfire.channel.GuestError;
import dev.portfire.channel.GuestTree;
import dev.portfire.channel.Jobs;
import dev.portfire.gate.Mask;
import dev.portfire.model.Bytes;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Waits;
import dev.portfire.profile.Guard;
import dev.portfire.store.StoredJson;
import dev.portfire.template.Kernel;
import dev.portfire.template.Traits;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One VM's contexts. The list is kept in the guest, so it goes wherever their processes go: into a
 * pause, a fork, and the next daemon. A process starts with its context's first cell.
 */
final class Contexts {
  static final int SIGINT = 2;
  static final Duration SECOND_INTERRUPT = Duration.ofSeconds(1);
  private static final int MOST = 32;
  private static final int MAX_FILE_BYTES = 1 << 20;
  private static final String FILE = "/run/portfire/contexts.json";

  /** The pid is zero while it has no process. */
  private record Line(String id, String language, String cwd, String user, int pid) {}

  private record Saved(List<Line> lines, boolean hasWoken) {}

  /**
   * @param isNew whether it has just been started
   * @param greeting must reach it before the cell
   */
  record Interpreter(int pid, boolean isNew, Bytes greeting) {}

  /** Cells take turns in it. */
  static final class Slot {
    final CellResult.CodeContext context;
    volatile @Nullable Cell present;
    private final AtomicReference<CompletableFuture<?>> last =
        new AtomicReference<>(CompletableFuture.completedFuture(true));
    private int pid;

    Slot(CellResult.CodeContext context) {
      this.context = context;
    }

    /** A command that bash is just starting does not get the signal, and bash then waits for it. */
    boolean mayMissInterrupt() {
      return Kernel.of(context.language()) == Kernel.BASH;
    }

    /** The result is done when the caller's turn comes. That lasts until {@code done} is. */
    CompletableFuture<?> queue(CompletableFuture<Boolean> done) {
      var gone = new CompletableFuture<Boolean>();
      CompletableFuture<?> before = last.getAndSet(gone);
      var _ = before.runAfterBoth(done, () -> gone.complete(true));
      return before;
    }
  }

  private final Map<String, Slot> slots = new LinkedHashMap<>();
  private boolean hasWoken;

  private Map<String, Slot> slots(Use use) throws IOException {
    if (slots.isEmpty()) {
      Optional<Saved> saved = StoredJson.tryRead(read(use), Saved.class).filter(Contexts::isWhole);
      Traits traits = use.row().blueprint().traits();
      for (Kernel kernel : Kernel.values()) {
        add(
            new CellResult.CodeContext(
                kernel.word(), kernel.word(), traits.directory(), traits.user()));
      }
      for (Line line : saved.map(Saved::lines).orElse(List.of())) {
        add(new CellResult.CodeContext(line.id(), line.language(), line.cwd(), line.user())).pid =
            line.pid();
      }
      hasWoken = saved.filter(Saved::hasWoken).isPresent();
    }
    return slots;
  }

  /** Root in the guest may have written anything there. */
  private static boolean isWhole(Saved saved) {
    return saved.lines() != null
        && saved.lines().size() <= MOST
        && saved.lines().stream()
            .allMatch(
                line ->
                    line != null
                        && Stream.of(line.id(), line.language(), line.cwd(), line.user())
                            .allMatch(Objects::nonNull));
  }

  private Slot add(CellResult.CodeContext context) {
    var slot = new Slot(context);
    slots.put(context.id(), slot);
    return slot;
  }

  private static String read(Use use) throws IOException {
    var text = new ByteArrayOutputStream();
    try (var _ = use.inTime();
        GuestTree.Reading file =
            use.own(
                use.agent()
                    .tree(new Account(0, 0, "/"))
                    .read(FILE, GuestTree.Contents.OF_ALL, false, 0, 0))) {
      file.next();
      SandboxFiles.pour(file, Mask.NONE, MAX_FILE_BYTES, text);
    } catch (GuestError noneYet) {
      return "";
    }
    return text.toString(UTF_8);
  }

  private void save(Use use) throws IOException {
    List<Line> lines =
        slots.values().stream()
            .map(
                slot ->
                    new Line(
                        slot.context.id(),
                        slot.context.language(),
                        slot.context.cwd(),
                        slot.context.user(),
                        slot.pid))
            .toList();
    try (var _ = use.promptly("note its contexts")) {
      use.agent()
          .shadow(FILE, "", Bytes.utf8(StoredJson.write(new Saved(lines, hasWoken))))
          .await();
    }
  }

  synchronized List<CellResult.CodeContext> list(Use use) throws IOException {
    return slots(use).values().stream().map(slot -> slot.context).toList();
  }

  synchronized Slot find(Use use, String id) throws IOException {
    return Optional.ofNullable(slots(use).get(id))
        .orElseThrow(() -> Refusal.notFound("context", id));
  }

  synchronized void create(Use use, CellResult.CodeContext context) throws IOException {
    if (slots(use).size() >= MOST) {
      throw new Refusal(
          ErrorCode.QUOTA_EXCEEDED, "a sandbox may have " + MOST + " contexts. Delete one");
    }
    add(context);
    save(use);
  }

  /** Ends its process, and with {@code forget} the context too, unless that is a default one. */
  synchronized void end(Use use, Slot slot, boolean forget) throws IOException {
    int pid = slot.pid;
    slot.pid = 0;
    if (forget && !slot.context.id().equals(slot.context.language())) {
      slots.remove(slot.context.id());
    }
    if (pid > 0) {
      signal(use, pid, 9);
    }
    save(use);
  }

  /** A cell may be under way that an earlier daemon began, or an earlier VM. */
  synchronized void interrupt(Use use, Slot slot) throws IOException {
    Cell cell = slot.present;
    if (cell != null) {
      cell.interrupt();
    } else if (slot.pid > 0) {
      signal(use, slot.pid, SIGINT);
      if (slot.mayMissInterrupt()) { // no cell can begin meanwhile
        Waits.sleep(SECOND_INTERRUPT);
        signal(use, slot.pid, SIGINT);
      }
    }
  }

  /** Unless it has had another since. */
  synchronized void lost(Use use, Slot slot, int pid) throws IOException {
    if (slot.pid == pid) {
      end(use, slot, false);
    }
  }

  static void signal(Use use, int pid, int signal) throws IOException {
    try (var _ = use.promptly("answer")) {
      use.agent().jobs().signal(pid, signal);
    } catch (GuestError gone) {
      // Whoever follows it hears of that.
    }
  }

  synchronized Interpreter interpreterOf(Use use, Slot slot, Launcher launcher) throws IOException {
    find(use, slot.context.id());
    if (slot.pid > 0) {
      return new Interpreter(slot.pid, false, Bytes.EMPTY);
    }
    Login login = Login.of(use, slot.context.user());
    Map<String, String> env = launcher.environment(use, login, false, null);
    Kernel kernel = Kernel.of(slot.context.language());
    OptionalInt parked = kernel == Kernel.PYTHON ? parkedFor(use, login, env) : OptionalInt.empty();
    hasWoken |= parked.isPresent();
    slot.pid = parked.isPresent() ? parked.getAsInt() : launch(use, kernel, login, slot, env);
    save(use);
    return new Interpreter(
        slot.pid,
        parked.isEmpty(),
        parked.isEmpty()
            ? Bytes.EMPTY
            : Kernel.greeting(use.row().blueprint().sudo(), slot.context.cwd(), env));
  }

  /** It has the default profile, and can take no other. */
  private OptionalInt parkedFor(Use use, Login login, Map<String, String> env) throws IOException {
    Traits traits = use.row().blueprint().traits();
    if (hasWoken
        || !login.name().equals(traits.user())
        || !use.passage().measures().guard(traits.directory()).equals(Guard.USUAL)
        || !Kernel.canWake(traits, env)) {
      return OptionalInt.empty();
    }
    try (var _ = use.promptly("list its processes")) {
      return use.agent().jobs().list().stream()
          .filter(job -> job.label().equals(Kernel.PARKED) && !job.ended())
          .mapToInt(Jobs.Listed::pid)
          .findFirst();
    }
  }

  private static int launch(Use use, Kernel kernel, Login login, Slot slot, Map<String, String> env)
      throws IOException {
    try (var _ = use.promptly("take an interpreter")) {
      Kernel.install(use.agent());
    }
    var account = new Account(login.account().uid(), login.account().gid(), slot.context.cwd());
    return Launcher.launch(
        use,
        new Jobs.Launch(
            account, kernel.command(), env, 0, 0, Duration.ZERO, Long.MAX_VALUE, "context"));
  }
}

package dev.portfire.build;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.Account;
import dev.portfire.channel.Agent;
import dev.portfire.channel.Changes;
import dev.portfire.channel.Exit;
import dev.portfire.channel.GuestError;
import dev.portfire.channel.Jobs;
import dev.portfire.channel.Violation;
import dev.portfire.gate.Mask;
import dev.portfire.gate.Passage;
import dev.portfire.image.Attributes;
import dev.portfire.image.Entry;
import dev.portfire.image.FirstNames;
import dev.portfire.image.Layer;
import dev.portfire.image.Raw;
import dev.portfire.image.Tree;
import dev.portfire.model.Bytes;
import dev.portfire.model.Disk;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import dev.portfire.pool.Guest;
import dev.portfire.sandbox.Fields;
import dev.portfire.template.Traits;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Carries out one RUN in a VM of its own, and makes a layer of what it wrote. */
final class RunStep {
  static final String SCRIPT = "/run/portfire/step";
  private static final long MAX_OUTPUT_BYTES = 16 << 20;
  private static final int TAIL = 1500;

  /**
   * What to run.
   *
   * @param script the content of {@link #SCRIPT}, if the words name that
   * @param variables the build's arguments
   */
  record Command(
      List<String> words, String script, Map<String, String> variables, boolean offline) {}

  private final Build build;
  private final Stack stack;
  private final Command command;
  private String tail = "";

  RunStep(Build build, Stack stack, Command command) {
    this.build = build;
    this.stack = stack;
    this.command = command;
  }

  Path perform() throws IOException {
    try (var undo = new Undo()) {
      Path image = build.work().newFile();
      undo.own(() -> Disk.removeTree(image));
      Accounts.User user = writeRoot(image);
      Passage passage = build.openPassage(command.offline());
      undo.own(passage::close);
      Map<String, String> env = environment(user, passage);
      Guest guest = build.boot(image, undo);
      Agent agent = guest.agent();
      undo.own(build.work().endingWith(agent));
      passage.connect(agent, held -> agent.hold(held).await());
      Exit exit = run(agent, user, env, passage.mask());
      if (exit.signal() != 0 || exit.code() != 0) {
        throw new IOException(complaint(exit, passage));
      }
      agent.hold(true).await(); // what it left running must not write meanwhile
      return build.cache().write(layer -> collect(agent.disks().changes(), layer));
    }
  }

  private Accounts.User writeRoot(Path image) throws IOException {
    Tree tree = stack.tree(build.work());
    Accounts.User user = new Accounts(tree).resolve(stack.config().user());
    build.requireAllowed(user);
    Furnishing.forStep(tree, user);
    tree.makeDirectory(Raw.of(stack.config().workdir()));
    build.writeImage(tree, image);
    return user;
  }

  private Map<String, String> environment(Accounts.User user, Passage passage) {
    Map<String, String> env = new LinkedHashMap<>();
    env.put("PATH", Traits.FULL_PATH);
    env.put("HOME", user.home().isEmpty() ? "/" : user.home());
    env.putAll(command.variables());
    env.putAll(stack.config().env());
    Fields.checkCommandLine(
        "dockerfile", Fields.variables(env), Fields.strings("dockerfile", command.words()));
    return passage.variables(env);
  }

  /** The build's own deadline ends every wait here, by closing the channel. */
  private Exit run(Agent agent, Accounts.User user, Map<String, String> env, Mask mask)
      throws IOException {
    agent.setClock(Instant.now()).await();
    if (build.allowsRoot()) {
      agent.sudo(Agent.Sudo.ON).await();
    }
    if (!command.script().isEmpty()) {
      agent.shadow(SCRIPT, "", Bytes.utf8(command.script())).await();
    }
    int pid =
        agent
            .jobs()
            .start(
                new Jobs.Launch(
                    new Account(user.uid(), user.gid(), stack.config().startDirectory()),
                    command.words(),
                    env,
                    0,
                    0,
                    Duration.ZERO,
                    MAX_OUTPUT_BYTES,
                    ""));
    List<Mask.Flow> flows = List.of(mask.forOutput(), mask.forOutput());
    try (Jobs.Follower job = agent.jobs().follow(pid, 0, 0)) {
      endInput(agent, pid);
      long room = 2 * MAX_OUTPUT_BYTES;
      for (Jobs.Piece piece; (piece = job.read()) != null; ) {
        byte[] data = piece.data().array();
        room -= data.length;
        if (room < 0) {
          throw new Violation("output past its limit");
        }
        show(flows.get(piece.stderr() ? 1 : 0).pass(data, 0, data.length));
      }
      Jobs.End end = job.end();
      if (end.stdoutTruncated() || end.stderrTruncated()) {
        build.work().say("its output past " + (MAX_OUTPUT_BYTES >> 20) + " MiB was dropped");
      } else {
        for (Mask.Flow flow : flows) {
          show(flow.rest());
        }
      }
      return end.exit();
    }
  }

  private static void endInput(Agent agent, int pid) throws IOException {
    try {
      agent.jobs().endInput(pid);
    } catch (GuestError over) {
      // Its end will say how.
    }
  }

  private void show(byte[] output) throws IOException {
    build.work().show(output);
    tail += new String(output, UTF_8);
    tail = tail.substring(Math.max(0, tail.length() - TAIL));
  }

  private String complaint(Exit exit, Passage passage) throws IOException {
    return (exit.signal() == 0
            ? "it exited with " + exit.code()
            : "signal " + exit.signal() + " ended it")
        + exit.limitsHit().stream()
            .map(limit -> ". It ran into limits." + limit.word())
            .collect(Collectors.joining())
        + passage.finish().first().stream()
            .limit(3)
            .map(denial -> ". The gate denied " + denial.target() + ": " + denial.reason())
            .collect(Collectors.joining())
        + (tail.isBlank()
            ? ""
            : ". Its last output: " + Text.printable(tail.strip().replaceAll("\\s+", " "), TAIL));
  }

  private static void collect(Changes changes, Layer.Writer layer) throws IOException {
    var firstNames = new FirstNames();
    for (Changes.Change change; (change = changes.next()) != null; ) {
      String path = Raw.of(change.path().array());
      Attributes attributes = attributesOf(change);
      int kind = attributes.kind();
      if (kind == Attributes.CHARACTER_DEVICE && change.device() == 0) {
        layer.add(Entry.of(Entry.Action.REMOVE, path, ""));
      } else if (!path.isEmpty() && Attributes.KINDS.contains(kind)) { // which a socket is not
        String first = change.inode().isEmpty() ? null : firstNames.of(change.inode(), path);
        if (first != null) {
          layer.add(Entry.of(Entry.Action.HARD_LINK, path, first));
          continue;
        }
        if (change.replaces()) {
          layer.add(Entry.of(Entry.Action.EMPTY, path, ""));
        }
        layer.add(
            Entry.put(path, attributes, Raw.of(change.target().array()), change.size()),
            changes.content());
      }
    }
  }

  private static Attributes attributesOf(Changes.Change change) {
    SortedMap<String, Bytes> extended = new TreeMap<>();
    change.extended().forEach((name, value) -> extended.put(Raw.of(name.array()), value));
    extended.keySet().removeIf(name -> !Attributes.isKept(name));
    return new Attributes(
        change.mode(), change.uid(), change.gid(), change.modified(), change.device(), extended);
  }
}

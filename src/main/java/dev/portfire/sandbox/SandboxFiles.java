package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.portfire.channel.GuestError;
import dev.portfire.channel.GuestTree;
import dev.portfire.channel.Violation;
import dev.portfire.gate.Mask;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The files in sandboxes, each reached with the rights of one of the guest's users. */
public final class SandboxFiles {
  static final int MAX_LISTED = 50_000;
  static final int MAX_DEPTH = 256;

  /** What a call does at its path. */
  interface Work<T> {
    T run(Use use, GuestTree tree, String path) throws IOException;
  }

  private static final Set<String> READING = Set.of("stat", "read", "list", "watch", "pack");

  private final Uses uses;

  SandboxFiles(Uses uses) {
    this.uses = uses;
  }

  /** The action is named in the audit log, and in a refusal. */
  static <T> T at(Uses uses, Client client, FileInfo.AtPath place, String action, Work<T> work) {
    return uses.run(
        client,
        place.id(),
        use -> {
          if (!READING.contains(action)) {
            use.requireThawed();
          }
          Login login = Login.of(use, place.user());
          String path = login.resolve("path", place.path());
          use.note(
              "file." + action,
              Map.of("path", Text.printable(path, 300), "user", Text.printable(login.name(), 100)));
          try {
            return work.run(use, login.tree(use), path);
          } catch (GuestError e) {
            throw Errnos.refusal(e, action, path);
          }
        });
  }

  static GuestTree.Node first(GuestTree.Reading reading) throws IOException {
    GuestTree.Node node = reading.next();
    if (node == null) {
      throw new Violation("an empty answer");
    }
    return node;
  }

  private static FileInfo stat(Use use, GuestTree tree, String path, boolean follow)
      throws IOException {
    try (var _ = use.inTime();
        GuestTree.Reading reading =
            use.own(tree.read(path, GuestTree.Contents.NONE, follow, 0, 0))) {
      return FileInfo.of(path, first(reading));
    }
  }

  static boolean isDirectory(Use use, Login login, String path) throws IOException {
    try {
      return stat(use, login.tree(use), path, true).kind() == FileInfo.FileKind.DIRECTORY;
    } catch (GuestError e) {
      return false;
    }
  }

  static String requireDirectory(Use use, Login login, String field, String asked)
      throws IOException {
    String path = login.resolve(field, asked);
    try {
      require(field, stat(use, login.tree(use), path, true), FileInfo.FileKind.DIRECTORY);
      return path;
    } catch (GuestError e) {
      throw Refusal.invalid(field, Errnos.refusal(e, "enter", path).getMessage());
    }
  }

  static void require(String field, FileInfo file, FileInfo.FileKind kind) {
    if (file.kind() != kind) {
      throw Refusal.invalid(field, Text.quote(file.path()) + " is not a " + kind.word());
    }
  }

  /** A link is shown as itself. */
  public FileInfo stat(Client client, FileInfo.AtPath request) {
    return at(uses, client, request, "stat", (use, tree, path) -> stat(use, tree, path, false));
  }

  public void read(Client client, FileInfo.ReadRequest request, OutputStream out) {
    long offset = Refusal.within("offset", request.offset(), 0, 0, Long.MAX_VALUE);
    at(
        uses,
        client,
        new FileInfo.AtPath(request.id(), request.path(), request.user()),
        "read",
        (use, tree, path) -> {
          GuestTree.Reading reading =
              use.own(tree.read(path, GuestTree.Contents.OF_ONE, true, 0, offset));
          require("path", FileInfo.of(path, first(reading)), FileInfo.FileKind.FILE);
          return pour(reading, use.passage().mask(), Long.MAX_VALUE, out);
        });
  }

  /** The last node's content, of so many bytes at most. Returns how many there were. */
  static long pour(GuestTree.Reading reading, Mask mask, long most, OutputStream out)
      throws IOException {
    Mask.Flow flow = mask.forOutput();
    long total = 0;
    for (ByteBuffer data; (data = reading.content()) != null; ) {
      total += data.remaining();
      if (total > most) {
        throw new Violation("more of a file than its size");
      }
      int from = data.arrayOffset() + data.position();
      if (mask.isEmpty()) {
        out.write(data.array(), from, data.remaining());
      } else {
        out.write(flow.pass(data.array(), from, data.remaining()));
      }
    }
    out.write(flow.rest());
    return total;
  }

  /** Readers see the old file until all of the new one has come. */
  public FileInfo write(Client client, FileInfo.WriteRequest request, InputStream content) {
    if (request.mode() != null && !request.mode().matches("0?[0-7]{3}")) {
      throw Refusal.invalid("mode", "must be three octal digits, like 644");
    }
    if (request.path() != null && request.path().endsWith("/")) {
      throw Refusal.invalid("path", "must name a file");
    }
    long mode =
        request.mode() == null
            ? 0644 | GuestTree.UNLESS_IT_EXISTS
            : Long.parseLong(request.mode(), 8);
    return at(
        uses,
        client,
        new FileInfo.AtPath(request.id(), request.path(), request.user()),
        "write",
        (use, tree, path) -> put(use, tree, path, GuestTree.FILE | mode, content));
  }

  /** With its parents. One that is there is no error. */
  public FileInfo makeDirectory(Client client, FileInfo.AtPath request) {
    return at(
        uses,
        client,
        request,
        "make",
        (use, tree, path) -> {
          try (var _ = use.inTime()) {
            return put(use, tree, path, GuestTree.DIRECTORY | 0755, InputStream.nullInputStream());
          }
        });
  }

  private static FileInfo put(Use use, GuestTree tree, String path, long mode, InputStream content)
      throws IOException {
    GuestTree.Writing writing = use.own(tree.write(true));
    writing.add(path, "", mode, null, content);
    writing.finish();
    return stat(use, tree, path, true);
  }

  public FileInfo.FileList list(Client client, FileInfo.ListRequest request) {
    long depth = Refusal.within("depth", request.depth(), 1, 1, MAX_DEPTH);
    return at(
        uses,
        client,
        new FileInfo.AtPath(request.id(), requireNonNullElse(request.path(), "."), request.user()),
        "list",
        (use, tree, path) -> {
          try (var _ = use.inTime()) {
            GuestTree.Reading reading =
                use.own(tree.read(path, GuestTree.Contents.NONE, true, depth, 0));
            require("path", FileInfo.of(path, first(reading)), FileInfo.FileKind.DIRECTORY);
            List<FileInfo> files = new ArrayList<>();
            GuestTree.Node node;
            while ((node = reading.next()) != null && files.size() < MAX_LISTED) {
              client
                  .memory()
                  .grow(
                      300
                          + 2L
                              * (path.length()
                                  + 2 * node.name().length()
                                  + node.target().length()));
              files.add(FileInfo.of(path, node));
            }
            files.sort(Comparator.comparing(FileInfo::path));
            return new FileInfo.FileList(files, node != null);
          }
        });
  }

  public FileInfo move(Client client, FileInfo.MoveRequest request) {
    return at(
        uses,
        client,
        new FileInfo.AtPath(request.id(), Refusal.required("from", request.from()), request.user()),
        "move",
        (use, tree, from) -> {
          String to = Login.of(use, request.user()).resolve("to", request.to());
          try (var _ = use.inTime()) {
            use.own(tree.move(from, to)).await();
          }
          return stat(use, tree, to, false);
        });
  }

  public void remove(Client client, FileInfo.TreeRequest request) {
    at(
        uses,
        client,
        new FileInfo.AtPath(request.id(), request.path(), request.user()),
        "remove",
        (use, tree, path) -> {
          try (var _ = use.inTime()) {
            use.own(tree.remove(path, Fields.isTrue(request.recursive()))).await();
          }
          return path;
        });
  }

  /** Until the client leaves, or the directory does. */
  public void watch(
      Client client, FileInfo.TreeRequest request, Client.Events<FileInfo.FileEvent> events) {
    at(
        uses,
        client,
        new FileInfo.AtPath(request.id(), request.path(), request.user()),
        "watch",
        (use, tree, path) -> {
          GuestTree.changes(
              use.own(tree.watch(path, Fields.isTrue(request.recursive()))),
              (change, name) ->
                  events.send(
                      new FileInfo.FileEvent(change.word(), new String(name.array(), UTF_8))));
          return path;
        });
  }
}

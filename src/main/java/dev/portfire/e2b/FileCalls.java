package dev.portfire.e2b;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.channel.GuestError;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.sandbox.Entries;
import dev.portfire.sandbox.FileInfo;
import dev.portfire.sandbox.Sandboxes;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** The service {@code filesystem.Filesystem}, but for its watches. */
record FileCalls(Sandboxes sandboxes) {
  static final String SERVICE = "filesystem.Filesystem";

  /** A file's metadata are its extended attributes under {@code user.} and this. */
  static final String METADATA = "e2b.";

  private static final int ENOTDIR = 20;

  private interface Work {
    Object run(Call call, Asked asked);
  }

  List<Endpoint> endpoints() {
    return List.of(
        on("Stat", (call, asked) -> stat(call, only(call, asked))),
        on("MakeDir", (call, asked) -> makeDirectory(call, only(call, asked))),
        on("Remove", (call, asked) -> remove(call, only(call, asked))),
        on("Move", this::move),
        on("ListDir", this::list));
  }

  private static Endpoint on(String name, Work work) {
    return Endpoint.rpc(
        SERVICE, name, Door.RPC, call -> call.send(200, work.run(call, call.body())));
  }

  private static FileInfo.AtPath only(Call call, Asked asked) {
    FileInfo.AtPath place = call.at(asked.text("path"), call.user());
    asked.done();
    return place;
  }

  /** Empty if the work finds no such file. */
  static <T> Optional<T> unlessMissing(Supplier<T> work) {
    try {
      return Optional.of(work.get());
    } catch (Refusal refusal) {
      if (refusal.code() != ErrorCode.FILE_NOT_FOUND) {
        throw refusal;
      }
      return Optional.empty();
    }
  }

  static Optional<Entries.Entry> find(Sandboxes sandboxes, Call call, FileInfo.AtPath place) {
    return unlessMissing(() -> sandboxes.entries().describe(call.client(), place));
  }

  /** The guest has followed any dots. */
  static String tidy(String path) {
    Deque<String> names = new ArrayDeque<>();
    for (String name : path.split("/", -1)) {
      if (name.equals("..")) {
        names.pollLast();
      } else if (!name.isEmpty()) {
        names.add(name);
      }
    }
    return "/" + String.join("/", names);
  }

  /** The SDKs leave out of a list what has no type. */
  static ObjectNode viewOf(Entries.Entry entry) {
    FileInfo file = entry.file();
    int mode = Integer.parseInt(file.mode(), 8) & 0777;
    boolean isLink = file.kind() == FileInfo.FileKind.SYMLINK;
    var permissions =
        new StringBuilder(isLink ? "L" : file.kind() == FileInfo.FileKind.DIRECTORY ? "d" : "-");
    for (int bit = 0; bit < 9; bit++) {
      permissions.append((mode & (0400 >> bit)) == 0 ? '-' : "rwx".charAt(bit % 3));
    }
    String type =
        switch (entry.leadsTo()) {
          case DIRECTORY -> "DIRECTORY";
          case FILE -> "FILE";
          case SYMLINK, OTHER -> isLink ? "SYMLINK" : "FILE";
        };
    String path = tidy(file.path());
    ObjectNode view =
        Call.object()
            .put("name", path.substring(path.lastIndexOf('/') + 1))
            .put("type", "FILE_TYPE_" + type)
            .put("path", path)
            .put("size", Long.toString(file.size()))
            .put("mode", mode)
            .put("permissions", permissions.toString())
            .put("owner", entry.owner())
            .put("group", entry.group())
            .put("modifiedTime", file.modifiedAt().toString());
    if (file.target() != null) {
      view.put("isSymlink", true)
          .put(
              "symlinkTarget",
              tidy(file.target().startsWith("/") ? file.target() : path + "/../" + file.target()));
    }
    entry
        .attributes()
        .forEach(
            (name, value) -> {
              if (name.startsWith(METADATA)) {
                view.withObjectProperty("metadata").put(name.substring(METADATA.length()), value);
              }
            });
    return view;
  }

  private Object describe(Call call, FileInfo.AtPath place) {
    return Map.of("entry", viewOf(sandboxes.entries().describe(call.client(), place)));
  }

  /** Nothing is under a file. */
  private Object stat(Call call, FileInfo.AtPath place) {
    try {
      return describe(call, place);
    } catch (Refusal refusal) {
      throw refusal.getCause() instanceof GuestError error && error.errno() == ENOTDIR
          ? new Refusal(ErrorCode.FILE_NOT_FOUND, refusal.getMessage(), refusal)
          : refusal;
    }
  }

  private Object makeDirectory(Call call, FileInfo.AtPath place) {
    Optional<Entries.Entry> there = find(sandboxes, call, place);
    if (there.isPresent()) {
      throw there.get().leadsTo() == FileInfo.FileKind.DIRECTORY
          ? new Refusal(ErrorCode.ALREADY_EXISTS, "the directory is there already")
          : Refusal.invalid("path", "is there already, and is not a directory");
    }
    sandboxes.files().makeDirectory(call.client(), place);
    return describe(call, place);
  }

  private Object remove(Call call, FileInfo.AtPath place) {
    var _ =
        unlessMissing(
            () -> {
              sandboxes
                  .files()
                  .remove(
                      call.client(),
                      new FileInfo.TreeRequest(place.id(), place.path(), place.user(), true));
              return place;
            });
    return Map.of();
  }

  private Object move(Call call, Asked asked) {
    var request =
        new FileInfo.MoveRequest(
            call.id(), asked.required("source"), asked.required("destination"), call.user());
    asked.done();
    return describe(
        call, call.at(sandboxes.files().move(call.client(), request).path(), call.user()));
  }

  private Object list(Call call, Asked asked) {
    long depth = Math.max(1, asked.number("depth", 1, 0, 256));
    return Map.of(
        "entries",
        sandboxes.entries().list(call.client(), only(call, asked), depth).stream()
            .map(FileCalls::viewOf)
            .toList());
  }
}

package dev.portfire.e2b;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.sandbox.Entries;
import dev.portfire.sandbox.FileInfo;
import dev.portfire.sandbox.Sandboxes;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The files in a volume. */
record VolumeFiles(Sandboxes sandboxes, Porters porters) {
  private interface Work {
    void run(Call call, Asked query, Spot spot) throws IOException;
  }

  /** A path in a volume, and the volume's own in its sandbox. */
  private record Spot(Porters.Way way, String path) {
    FileInfo.AtPath at() {
      return new FileInfo.AtPath(way.sandbox().id(), way.directory() + path, null);
    }

    Spot parent() {
      return new Spot(way, path.substring(0, Math.max(0, path.lastIndexOf('/'))));
    }
  }

  List<Endpoint> endpoints() {
    return List.of(
        on("ReadVolumeFile", "GET", "file", this::read),
        on("WriteVolumeFile", "PUT", "file", this::write),
        on("ListVolumeFiles", "GET", "dir", this::list),
        on("MakeVolumeDirectory", "POST", "dir", this::makeDirectory),
        on("StatVolumeFile", "GET", "path", this::stat),
        on("ChangeVolumeFile", "PATCH", "path", this::change),
        on("RemoveVolumeFile", "DELETE", "path", this::remove));
  }

  private Endpoint on(String name, String method, String kind, Work work) {
    return Endpoint.of(
        name,
        Door.VOLUME,
        method + " /volumecontent/*/" + kind,
        call -> {
          Asked query = call.query();
          String path =
              Stream.of(query.required("path").split("/", -1))
                  .filter(part -> !part.matches("\\.?"))
                  .map(part -> "/" + part)
                  .collect(joining());
          if ((path + "/").contains("/../")) {
            throw Refusal.invalid("path", "must not have .. in it");
          }
          work.run(call, query, new Spot(porters.find(call.caller(), call.id()), path));
        });
  }

  private static ObjectNode viewOf(FileInfo file, Spot spot) {
    String time = file.modifiedAt().toString();
    String path =
        file.path().substring(Math.min(spot.way().directory().length(), file.path().length()));
    ObjectNode view =
        Call.object()
            .put("name", path.isEmpty() ? "/" : file.name())
            .put("type", file.kind() == FileInfo.FileKind.OTHER ? "unknown" : file.kind().word())
            .put("path", path.isEmpty() ? "/" : path)
            .put("size", file.size())
            .put("mode", Integer.parseInt(file.mode(), 8))
            .put("uid", file.uid())
            .put("gid", file.gid())
            .put("atime", time)
            .put("mtime", time)
            .put("ctime", time);
    return file.target() == null ? view : view.put("target", file.target());
  }

  private void show(Call call, int status, Spot spot, Entries.Change change) throws IOException {
    if (!change.isEmpty()) {
      sandboxes.entries().change(call.client(), spot.at(), change);
    }
    call.send(status, viewOf(sandboxes.files().stat(call.client(), spot.at()), spot));
  }

  private static Entries.Change changeOf(Asked asked) {
    var change =
        new Entries.Change(
            asked.number("uid"), asked.number("gid"), asked.number("mode"), Map.of());
    asked.done();
    return change;
  }

  private void stat(Call call, Asked query, Spot spot) throws IOException {
    query.done();
    call.send(200, viewOf(sandboxes.files().stat(call.client(), spot.at()), spot));
  }

  private void change(Call call, Asked query, Spot spot) throws IOException {
    query.done();
    show(call, 200, spot, changeOf(call.body()));
  }

  private void read(Call call, Asked query, Spot spot) throws IOException {
    query.done();
    Transfers.download(sandboxes, call, spot.at());
  }

  /** Without force, its directory must be there, and it must not. */
  private void requireRoom(Call call, Spot spot) {
    sandboxes.files().stat(call.client(), spot.parent().at());
    if (FileCalls.find(sandboxes, call, spot.at()).isPresent()) {
      throw new Refusal(
          ErrorCode.ALREADY_EXISTS, Text.quote(spot.path()) + " is there already. Use force");
    }
  }

  private Entries.Change prepare(Call call, Asked query, Spot spot) {
    boolean force = query.flag("force", false);
    Entries.Change change = changeOf(query);
    if (!force) {
      requireRoom(call, spot);
    }
    return change;
  }

  private void write(Call call, Asked query, Spot spot) throws IOException {
    Entries.Change change = prepare(call, query, spot);
    sandboxes
        .files()
        .write(
            call.client(),
            new FileInfo.WriteRequest(spot.at().id(), spot.at().path(), null, null),
            call.parley().body());
    show(call, 201, spot, change);
  }

  private void makeDirectory(Call call, Asked query, Spot spot) throws IOException {
    Entries.Change change = prepare(call, query, spot);
    sandboxes.files().makeDirectory(call.client(), spot.at());
    show(call, 201, spot, change);
  }

  private void list(Call call, Asked query, Spot spot) throws IOException {
    Long depth = query.number("depth");
    query.done();
    call.send(
        200,
        sandboxes.entries().list(call.client(), spot.at(), depth).stream()
            .map(entry -> viewOf(entry.file(), spot))
            .toList());
  }

  private void remove(Call call, Asked query, Spot spot) throws IOException {
    query.done();
    if (spot.path().isEmpty()) {
      throw Refusal.invalid("path", "must not be the volume's root");
    }
    sandboxes
        .files()
        .remove(
            call.client(), new FileInfo.TreeRequest(spot.at().id(), spot.at().path(), null, true));
    call.done();
  }
}

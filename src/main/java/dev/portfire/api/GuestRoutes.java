package dev.portfire.api;

import dev.portfire.sandbox.FileInfo;
import dev.portfire.sandbox.ProcessRequest;
import dev.portfire.sandbox.ProcessResult;
import java.util.List;

/** The operations on the processes and files in a sandbox. */
final class GuestRoutes {
  static final List<Route<?, ?>> ALL =
      List.of(
          new Route<>(
              "Exec",
              "POST",
              "/v1/sandboxes/{id}/processes",
              "Starts a process, and waits for its end unless it is in the background.",
              ProcessRequest.class,
              ProcessResult.class,
              (call, request) -> call.sandboxes().processes().exec(call.client(), request)),
          Route.events(
              "StreamExec",
              "POST",
              "/v1/sandboxes/{id}/processes",
              "Starts a process, and follows it.",
              ProcessRequest.class,
              ProcessResult.ProcessEvent.class,
              (call, request) ->
                  call.sandboxes().processes().stream(call.client(), request, call.wires()::send)),
          new Route<>(
              "ListProcesses",
              "GET",
              "/v1/sandboxes/{id}/processes",
              "Lists the processes that calls started.",
              Routes.ById.class,
              ProcessResult.ProcessList.class,
              (call, request) -> call.sandboxes().processes().list(call.client(), request.id())),
          Route.events(
              "FollowProcess",
              "GET",
              "/v1/sandboxes/{id}/processes/{pid}/output",
              "A process's output from some offsets on, and then its end.",
              ProcessRequest.FollowRequest.class,
              ProcessResult.ProcessEvent.class,
              (call, request) ->
                  call.sandboxes().processes().follow(call.client(), request, call.wires()::send)),
          new Route<>(
              "WriteProcessStdin",
              "POST",
              "/v1/sandboxes/{id}/processes/{pid}/stdin",
              "Writes to a process's stdin or terminal.",
              ProcessRequest.StdinRequest.class,
              Routes.Nothing.class,
              (call, request) -> {
                call.sandboxes().processes().write(call.client(), request, call.wires().body());
                return new Routes.Nothing();
              },
              Route.Kind.UPLOAD),
          Route.done(
              "SignalProcess",
              "POST",
              "/v1/sandboxes/{id}/processes/{pid}/signal",
              "Sends a signal.",
              ProcessRequest.SignalRequest.class,
              (call, request) -> call.sandboxes().processes().signal(call.client(), request)),
          Route.done(
              "ResizeProcess",
              "POST",
              "/v1/sandboxes/{id}/processes/{pid}/resize",
              "Changes the size of a process's terminal.",
              ProcessRequest.ResizeRequest.class,
              (call, request) -> call.sandboxes().processes().resize(call.client(), request)),
          Route.download(
              "ReadFile",
              "/v1/sandboxes/{id}/files",
              "A file's content.",
              FileInfo.ReadRequest.class,
              (call, request) ->
                  call.sandboxes().files().read(call.client(), request, call.wires().bytes())),
          new Route<>(
              "WriteFile",
              "PUT",
              "/v1/sandboxes/{id}/files",
              "Makes or replaces a file, once all of it has come.",
              FileInfo.WriteRequest.class,
              FileInfo.class,
              (call, request) ->
                  call.sandboxes().files().write(call.client(), request, call.wires().body()),
              Route.Kind.UPLOAD),
          Route.done(
              "RemoveFile",
              "DELETE",
              "/v1/sandboxes/{id}/files",
              "Removes a file or a directory.",
              FileInfo.TreeRequest.class,
              (call, request) -> call.sandboxes().files().remove(call.client(), request)),
          new Route<>(
              "StatFile",
              "GET",
              "/v1/sandboxes/{id}/files/stat",
              "What is at a path.",
              FileInfo.AtPath.class,
              FileInfo.class,
              (call, request) -> call.sandboxes().files().stat(call.client(), request)),
          new Route<>(
              "ListFiles",
              "GET",
              "/v1/sandboxes/{id}/files/list",
              "Lists a directory.",
              FileInfo.ListRequest.class,
              FileInfo.FileList.class,
              (call, request) -> call.sandboxes().files().list(call.client(), request)),
          new Route<>(
              "MoveFile",
              "POST",
              "/v1/sandboxes/{id}/files/move",
              "Gives a file or a directory another path.",
              FileInfo.MoveRequest.class,
              FileInfo.class,
              (call, request) -> call.sandboxes().files().move(call.client(), request)),
          new Route<>(
              "MakeDirectory",
              "POST",
              "/v1/sandboxes/{id}/files/mkdir",
              "Makes a directory, with its parents.",
              FileInfo.AtPath.class,
              FileInfo.class,
              (call, request) -> call.sandboxes().files().makeDirectory(call.client(), request)),
          Route.events(
              "WatchFiles",
              "GET",
              "/v1/sandboxes/{id}/files/watch",
              "The changes in a directory, as they happen.",
              FileInfo.TreeRequest.class,
              FileInfo.FileEvent.class,
              (call, request) ->
                  call.sandboxes().files().watch(call.client(), request, call.wires()::send)),
          Route.download(
              "ReadArchive",
              "/v1/sandboxes/{id}/archive",
              "What is in a directory, as tar.",
              FileInfo.AtPath.class,
              (call, request) ->
                  call.sandboxes().archives().read(call.client(), request, call.wires().bytes())),
          new Route<>(
              "WriteArchive",
              "PUT",
              "/v1/sandboxes/{id}/archive",
              "Unpacks a tar, plain or gzipped, into a directory.",
              FileInfo.AtPath.class,
              Routes.Nothing.class,
              (call, request) -> {
                call.sandboxes().archives().write(call.client(), request, call.wires().body());
                return new Routes.Nothing();
              },
              Route.Kind.UPLOAD));

  private GuestRoutes() {}
}

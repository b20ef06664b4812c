package dev.portfire.cli;

import dev.portfire.api.LocalCalls;
import dev.portfire.daemon.Settings;
import dev.portfire.model.Waits;
import dev.portfire.run.Json;
import dev.portfire.sandbox.Client;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;

/** The API's operations, by their names: a daemon's if there is one, else this process's. */
interface Workshop {
  Map<String, Object> call(String operation, Map<String, ?> fields) throws IOException;

  void follow(String operation, Map<String, ?> fields, Client.Events<Map<String, Object>> events)
      throws IOException;

  void download(String operation, Map<String, ?> fields, OutputStream into) throws IOException;

  /** Returns its id. */
  String upload(Map<String, ?> fields, RemoteService.Upload tar) throws IOException;

  static Workshop find() throws IOException {
    return of(Service.find(Settings.ofProcess()));
  }

  static Workshop of(Service service) throws IOException {
    return service instanceof RemoteService daemon
        ? new Remote(daemon)
        : new Local(((LocalService) service).calls(), Settings.ofProcess().home().path());
  }

  /** Over REST. */
  record Remote(RemoteService daemon) implements Workshop {
    private static String pathOf(LocalCalls.Address address, Map<String, ?> fields) {
      return address
          .path()
          .replace("{name}", RemoteService.escape(String.valueOf(fields.get("name"))))
          .replace("{id}", RemoteService.escape(String.valueOf(fields.get("id"))));
    }

    @Override
    public Map<String, Object> call(String operation, Map<String, ?> fields) throws IOException {
      LocalCalls.Address address = LocalCalls.addressOf(operation);
      return daemon.call(address.method(), pathOf(address, fields), fields);
    }

    private InputStream open(String operation, Map<String, ?> fields) throws IOException {
      LocalCalls.Address address = LocalCalls.addressOf(operation);
      return daemon.open(address.method(), pathOf(address, fields), fields);
    }

    @Override
    public void follow(
        String operation, Map<String, ?> fields, Client.Events<Map<String, Object>> events)
        throws IOException {
      LocalCalls.Address address = LocalCalls.addressOf(operation);
      daemon.follow(address.method(), pathOf(address, fields), fields, events);
    }

    @Override
    public void download(String operation, Map<String, ?> fields, OutputStream into)
        throws IOException {
      try (InputStream in = open(operation, fields)) {
        in.transferTo(into);
      }
    }

    @Override
    public String upload(Map<String, ?> fields, RemoteService.Upload tar) throws IOException {
      return String.valueOf(daemon.upload("/v1/uploads", fields, tar).get("id"));
    }
  }

  /** With no daemon. */
  record Local(LocalCalls calls, Path home) implements Workshop {
    private void serve(
        String operation,
        Map<String, ?> fields,
        InputStream upload,
        OutputStream download,
        Client.Events<Map<String, Object>> events)
        throws IOException {
      try {
        calls.call(
            operation,
            Json.tree(fields),
            upload,
            download,
            event -> events.send(Trees.read(event.toString())));
      } catch (InterruptedException e) {
        throw Waits.interrupted();
      }
    }

    @Override
    public Map<String, Object> call(String operation, Map<String, ?> fields) throws IOException {
      Map<String, Object> reply = new LinkedHashMap<>();
      follow(operation, fields, reply::putAll);
      return reply;
    }

    @Override
    public void follow(
        String operation, Map<String, ?> fields, Client.Events<Map<String, Object>> events)
        throws IOException {
      serve(
          operation,
          fields,
          InputStream.nullInputStream(),
          OutputStream.nullOutputStream(),
          events);
    }

    @Override
    public void download(String operation, Map<String, ?> fields, OutputStream into)
        throws IOException {
      serve(operation, fields, InputStream.nullInputStream(), into, _ -> {});
    }

    /** Through a file that has no name. */
    @Override
    public String upload(Map<String, ?> fields, RemoteService.Upload tar) throws IOException {
      try (FileChannel file =
          FileChannel.open(
              Files.createTempFile(home, ".upload", ""),
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE)) {
        var out = new BufferedOutputStream(Channels.newOutputStream(file), 64 << 10);
        tar.writeTo(out);
        out.flush();
        Map<String, Object> reply = new HashMap<>();
        serve("PutUpload", fields, Channels.newInputStream(file.position(0)), out, reply::putAll);
        return String.valueOf(reply.get("id"));
      }
    }
  }
}

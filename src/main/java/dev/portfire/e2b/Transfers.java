package dev.portfire.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.api.Reply;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.sandbox.Entries;
import dev.portfire.sandbox.FileInfo;
import dev.portfire.sandbox.Sandboxes;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.apache.james.mime4j.MimeException;
import org.apache.james.mime4j.stream.EntityState;
import org.apache.james.mime4j.stream.MimeConfig;
import org.apache.james.mime4j.stream.MimeTokenStream;
import org.apache.james.mime4j.stream.RecursionMode;
import org.jspecify.annotations.Nullable;

/** Files' contents, in and out. They pass in pieces, so their size costs no memory. */
record Transfers(Sandboxes sandboxes) {
  private static final String METADATA_HEADER = "x-metadata-";
  private static final int MAX_FILES = 10_000;
  private static final Pattern FILE_NAME =
      Pattern.compile("(?i);\\s*filename=(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|([^;\\s]+))");
  private static final MimeConfig FORM =
      MimeConfig.custom()
          .setStrictParsing(true)
          .setMaxLineLen(16 << 10)
          .setMaxHeaderLen(16 << 10)
          .setMaxHeaderCount(16)
          .setMaxContentLen(-1)
          .build();

  List<Endpoint> endpoints() {
    return List.of(
        Endpoint.of(
            "ReadFile", Door.GUEST, "GET /files", call -> download(sandboxes, call, placeOf(call))),
        Endpoint.of("WriteFile", Door.GUEST, "POST /files", this::upload));
  }

  /** A signature covers the query, so no header may name the user. */
  private static FileInfo.AtPath placeOf(Call call) {
    Asked query = call.query();
    String user = query.text("username");
    var place =
        new FileInfo.AtPath(
            call.id(), query.text("path"), user == null || user.isEmpty() ? null : user);
    Stream.of("signature", "signature_expiration").forEach(query::text);
    query.done();
    return place;
  }

  /** A browser must not take a guest's file for a page of the daemon's. */
  static void download(Sandboxes sandboxes, Call call, FileInfo.AtPath place) throws IOException {
    call.parley().setHeader("Content-Security-Policy", "sandbox");
    Reply reply = call.parley().reply(200, "application/octet-stream");
    sandboxes
        .files()
        .read(
            call.client(),
            new FileInfo.ReadRequest(place.id(), place.path(), place.user(), null),
            reply);
    reply.end();
  }

  private static Map<String, String> metadataOf(Call call) {
    Map<String, String> metadata = new TreeMap<>();
    for (Map.Entry<String, String> header : call.parley().headers()) {
      String name = header.getKey().toLowerCase(Locale.ROOT);
      if (name.startsWith(METADATA_HEADER)) {
        metadata.put(
            FileCalls.METADATA + name.substring(METADATA_HEADER.length()), header.getValue());
      }
    }
    return metadata;
  }

  private void upload(Call call) throws IOException {
    FileInfo.AtPath place = placeOf(call);
    var change = new Entries.Change(null, null, null, metadataOf(call));
    String type = call.parley().header("Content-Type").orElse("");
    List<ObjectNode> written;
    try {
      InputStream body =
          switch (call.parley()
              .header("Content-Encoding")
              .orElse("identity")
              .toLowerCase(Locale.ROOT)) {
            case "identity" -> call.parley().body();
            case "gzip" -> new GZIPInputStream(call.parley().body(), 64 << 10);
            default -> throw Asked.unsupported("Content-Encoding", "must be gzip or identity");
          };
      written =
          type.toLowerCase(Locale.ROOT).startsWith("multipart/")
              ? writeParts(call, place, change, type, body)
              : List.of(write(call, place, change, body));
    } catch (MimeException | IOException e) {
      throw Refusal.invalid(
          "request", "its body is malformed: " + Text.printable(Text.cause(e), 200));
    }
    call.send(200, written);
  }

  private List<ObjectNode> writeParts(
      Call call, FileInfo.AtPath place, Entries.Change change, String type, InputStream body)
      throws IOException, MimeException {
    var form = new MimeTokenStream(FORM);
    form.setRecursionMode(RecursionMode.M_NO_RECURSE);
    form.parseHeadless(body, type);
    List<ObjectNode> written = new ArrayList<>();
    String name = null;
    for (EntityState state = form.getState();
        state != EntityState.T_END_OF_STREAM;
        state = form.next()) {
      if (state == EntityState.T_START_BODYPART) {
        name = null;
        form.setRecursionMode(RecursionMode.M_FLAT); // a part is a file, whatever type it claims
      } else if (state == EntityState.T_FIELD
          && form.getField().getName().equalsIgnoreCase("Content-Disposition")) {
        name = fileNameIn(new String(form.getField().getRaw().toByteArray(), UTF_8));
      } else if (state == EntityState.T_BODY) {
        if (written.size() == (place.path() == null ? MAX_FILES : 1)) {
          throw Refusal.invalid(
              "request", "may have " + MAX_FILES + " files, or one if it has a path");
        }
        var target =
            new FileInfo.AtPath(
                place.id(), place.path() == null ? name : place.path(), place.user());
        written.add(write(call, target, change, form.getInputStream()));
        call.client().memory().grow(4L * written.getLast().toString().length());
      }
    }
    return written;
  }

  /** It is a whole path, escaped as browsers and Python do it. */
  static @Nullable String fileNameIn(String disposition) {
    Matcher found = FILE_NAME.matcher(disposition);
    return !found.find()
        ? null
        : found.group(1) == null
            ? found.group(2)
            : found
                .group(1)
                .replaceAll("\\\\([\\\\\"])", "$1")
                .replace("%22", "\"")
                .replace("%0D", "\r")
                .replace("%0A", "\n");
  }

  private ObjectNode write(
      Call call, FileInfo.AtPath place, Entries.Change change, InputStream content) {
    FileInfo file =
        sandboxes
            .files()
            .write(
                call.client(),
                new FileInfo.WriteRequest(place.id(), place.path(), place.user(), null),
                content);
    ObjectNode view =
        Call.object()
            .put("name", file.name())
            .put("path", FileCalls.tidy(file.path()))
            .put("type", "file");
    if (!change.isEmpty()) {
      sandboxes.entries().change(call.client(), place, change);
      change
          .attributes()
          .forEach(
              (name, value) ->
                  view.withObjectProperty("metadata")
                      .put(name.substring(FileCalls.METADATA.length()), value));
    }
    return view;
  }
}

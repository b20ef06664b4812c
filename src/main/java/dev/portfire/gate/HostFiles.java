package dev.portfire.gate;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.portfire.model.Bytes;
import dev.portfire.model.Text;
import dev.portfire.vmm.Beneath;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;

/** The built-in tool: reads a file from a directory that the operator has listed. */
record HostFiles(List<Path> directories, List<String> types, int maxBytes) {
  static final Tool TOOL =
      new Tool(
          null,
          "read_file",
          "Reads a file from a directory that the operator has shared.",
          schema(
              """
              {"type": "object", "required": ["path"], "additionalProperties": false,
               "properties": {"path": {"type": "string", "maxLength": 4096}}}\
              """),
          schema(
              """
              {"type": "object", "required": ["path", "size"],
               "properties": {"path": {"type": "string"}, "size": {"type": "integer"},
                              "content": {"type": "string"}, "content_base64": {"type": "string"}}}\
              """),
          null,
          null,
          null,
          null,
          null,
          null,
          null);

  private static JsonNode schema(String text) {
    return GateJson.parse(text.getBytes(UTF_8));
  }

  private static Denied denied(String reason) {
    return new Denied(Denial.Kind.TOOL, reason);
  }

  /** Text is in {@code content}, and anything else in {@code content_base64}. */
  JsonNode read(String path) throws Denied {
    List<String> names = Stream.of(path.split("/", -1)).filter(name -> !name.isEmpty()).toList();
    if (!path.startsWith("/") || !Text.printable(path, 4096).equals(path)) {
      throw denied("the path must be absolute, and printable");
    }
    Path asked = Path.of(path);
    Path directory =
        directories.stream()
            .filter(shared -> asked.startsWith(shared) && !asked.equals(shared))
            .max(Comparator.comparingInt(Path::getNameCount))
            .orElseThrow(() -> denied("it is under none of the shared directories " + directories));
    List<String> below = names.subList(directory.getNameCount(), names.size());
    if (below.stream().anyMatch(name -> name.startsWith("."))) {
      throw denied("no part of the path may begin with a dot");
    }
    if (!types.contains("*")
        && types.stream()
            .noneMatch(type -> below.getLast().toLowerCase(Locale.ROOT).endsWith("." + type))) {
      throw denied("its type is not one of " + types);
    }
    Optional<Bytes> found;
    try {
      found = Beneath.read(directory, below, maxBytes + 1);
    } catch (IOException e) {
      throw denied("there is no such file, or the daemon may not read it");
    }
    byte[] content =
        found.orElseThrow(() -> denied("it is no plain file, or is behind a link")).array();
    if (content.length > maxBytes) {
      throw denied("it is over " + maxBytes + " bytes");
    }
    ObjectNode result =
        JsonNodeFactory.instance.objectNode().put("path", path).put("size", content.length);
    return Text.decode(content, content.length)
        .map(text -> result.put("content", text))
        .orElseGet(() -> result.put("content_base64", Base64.getEncoder().encodeToString(content)));
  }
}

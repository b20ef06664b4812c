package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The host's strace with its libraries, as the files of a run, for comparing traces with. */
public record Strace(List<Map<String, Object>> files) {
  private static final Path PROGRAM = Path.of("/usr/bin/strace");
  private static final String DIRECTORY = ".strace/";

  public static Optional<Strace> find() throws IOException {
    if (!Files.isExecutable(PROGRAM)) {
      return Optional.empty();
    }
    String needed =
        new String(
            new ProcessBuilder("ldd", PROGRAM.toString()).start().getInputStream().readAllBytes(),
            UTF_8);
    List<Map<String, Object>> files = new ArrayList<>();
    for (Path file :
        Stream.concat(
                Stream.of(PROGRAM),
                Pattern.compile("/\\S+")
                    .matcher(needed)
                    .results()
                    .map(found -> Path.of(found.group())))
            .toList()) {
      files.add(
          Map.of(
              "path",
              DIRECTORY + file.getFileName(),
              "content_base64",
              Files.readAllBytes(file),
              "executable",
              true));
    }
    return Optional.of(new Strace(files));
  }

  public List<String> command(List<String> arguments) {
    return Stream.concat(
            Stream.of(
                DIRECTORY + "ld-linux-x86-64.so.2",
                "--library-path",
                DIRECTORY,
                DIRECTORY + "strace"),
            arguments.stream())
        .toList();
  }
}

package dev.portfire.sandbox;

import dev.portfire.channel.GuestFiles;
import dev.portfire.model.Bytes;
import dev.portfire.model.Digests;
import dev.portfire.template.Language;
import dev.portfire.template.ParkedPython;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** What to start, and the files that it finds in its working directory. */
public record Program(
    Entry entry,
    List<String> arguments,
    Map<String, String> variables,
    List<GuestFiles.Upload> files) {
  /** Where the program comes from. */
  public sealed interface Entry {}

  /** Source, which becomes a file in the working directory. */
  public record Source(Language language, Bytes code) implements Entry {}

  /** Something that is in the template, or among the files. */
  public record Command(List<String> words) implements Entry {}

  List<String> commandLine() {
    List<String> start =
        switch (entry) {
          case Source source -> source.language().command();
          case Command command -> command.words();
        };
    return Stream.concat(start.stream(), arguments.stream()).toList();
  }

  /** The SHA-256 of the source, or of the command's words joined by NULs. */
  public String digest() {
    return switch (entry) {
      case Source source ->
          HexFormat.of().formatHex(Digests.sha256().digest(source.code().array()));
      case Command command -> Digests.of(String.join("\0", command.words()));
    };
  }

  /** The source's own file included. */
  public List<GuestFiles.Upload> allFiles() {
    return entry instanceof Source source
        ? Stream.concat(
                Stream.of(
                    new GuestFiles.Upload(source.language().fileName(), source.code(), false)),
                files.stream())
            .toList()
        : files;
  }

  /** What wakes the parked interpreter, if that can run this. */
  Optional<byte[]> wakeMessage() {
    return entry instanceof Source source
            && source.language() == Language.PYTHON
            && ParkedPython.canRun(source.code(), variables, files)
        ? Optional.of(ParkedPython.wakeWith(source.code(), arguments, variables))
        : Optional.empty();
  }

  public Program with(Map<String, String> otherVariables) {
    return new Program(entry, arguments, otherVariables, files);
  }
}

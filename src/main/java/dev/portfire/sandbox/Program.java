package dev.portfire.sandbox;

import dev.portfire.channel.GuestFiles;
import dev.portfire.model.Bytes;
import dev.portfire.model.Digests;
import dev.portfire.model.Word;
import dev.portfire.template.ImageConfig;
import dev.portfire.template.Language;
import dev.portfire.template.ParkedNode;
import dev.portfire.template.ParkedPython;
import dev.portfire.template.Toolchain;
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
  public record Source(Toolchain toolchain, Bytes code) implements Entry {
    public Source(Language language, Bytes code) {
      this(language.toolchain(), code);
    }

    /** Only for one that is built in. */
    public Language language() {
      return Word.parse(Language.class, "language", toolchain.name());
    }
  }

  /** Something that is in the template, or among the files. */
  public record Command(List<String> words) implements Entry {}

  /** The image's ENTRYPOINT and CMD. */
  public record Default(ImageConfig image) implements Entry {}

  List<String> commandLine() {
    return switch (entry) {
      case Source source -> withArguments(source.toolchain().run());
      case Command command -> withArguments(command.words());
      case Default start -> start.image().start(arguments);
    };
  }

  private List<String> withArguments(List<String> start) {
    return Stream.concat(start.stream(), arguments.stream()).toList();
  }

  /** What must succeed before it can run, with all the files. */
  public Optional<Program> compiler() {
    return entry instanceof Source source && !source.toolchain().compile().isEmpty()
        ? Optional.of(
            new Program(
                new Command(source.toolchain().compile()), List.of(), variables, allFiles()))
        : Optional.empty();
  }

  private Entry withoutSource() {
    return entry instanceof Source source ? new Command(source.toolchain().run()) : entry;
  }

  /** For putting its files in place: no parked interpreter takes it, and it is never started. */
  public Program filesOnly() {
    return new Program(new Command(List.of("true")), List.of(), Map.of(), allFiles());
  }

  /** For when its files are there already. */
  public Program inPlace(List<String> itsArguments) {
    return new Program(withoutSource(), itsArguments, variables, List.of());
  }

  /** The SHA-256 of the source, or of the command's words joined by NULs. */
  public String digest() {
    return switch (entry) {
      case Source source ->
          HexFormat.of().formatHex(Digests.sha256().digest(source.code().array()));
      case Command command -> Digests.of(String.join("\0", command.words()));
      case Default _ -> Digests.of(String.join("\0", commandLine()));
    };
  }

  /** The source's own file included. */
  public List<GuestFiles.Upload> allFiles() {
    return entry instanceof Source source
        ? Stream.concat(
                Stream.of(new GuestFiles.Upload(source.toolchain().file(), source.code(), false)),
                files.stream())
            .toList()
        : files;
  }

  /** What wakes that parked interpreter, if it can run this. Only Python's holds the source. */
  Optional<byte[]> wakeMessage(Toolchain parked) {
    if (parked.runsNode()) {
      return commandLine().equals(withArguments(parked.run()))
              && !(entry instanceof Default)
              && ParkedNode.canRun(variables)
          ? Optional.of(ParkedNode.wakeWith(arguments, variables))
          : Optional.empty();
    }
    return entry instanceof Source source
            && source.toolchain().prestart()
            && ParkedPython.canKeep(source.toolchain().preload(), variables, files)
            && ParkedPython.canRun(source.code(), variables, files)
        ? Optional.of(ParkedPython.wakeWith(source.code(), arguments, variables))
        : Optional.empty();
  }

  public Program with(Map<String, String> otherVariables) {
    return new Program(entry, arguments, otherVariables, files);
  }
}

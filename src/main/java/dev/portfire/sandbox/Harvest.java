package dev.portfire.sandbox;

import dev.portfire.channel.GuestFiles;
import dev.portfire.gate.Mask;
import dev.portfire.model.Bytes;
import dev.portfire.model.Text;
import dev.portfire.model.Word;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * The files that matched.
 *
 * @param truncated whether a cap kept any out
 */
public record Harvest(List<CollectedFile> files, List<OmittedFile> omitted, boolean truncated) {
  public static final long MAX_BYTES = 64 << 20;
  private static final int MAX_FILES = 10_000;
  private static final int MAX_OMISSIONS = 1000;

  /** More than an honest guest has inodes for. */
  private static final int MAX_ENTRIES = 70_000;

  /** A file from the working directory. */
  public record CollectedFile(String path, long size, Bytes contentBase64) {}

  /** Something that matched and was not collected. */
  public record OmittedFile(String path, Reason reason) {}

  /** Why. */
  public enum Reason implements Word {
    NOT_A_FILE,
    UNREADABLE,
    BAD_NAME,
    OVER_CAP
  }

  public static Harvest none(boolean truncated) {
    return new Harvest(List.of(), List.of(), truncated);
  }

  public Harvest masked(Mask mask) {
    return mask.isEmpty()
        ? this
        : new Harvest(
            files.stream()
                .map(
                    file ->
                        new CollectedFile(
                            mask.apply(file.path()),
                            file.size(),
                            Bytes.wrap(mask.apply(file.contentBase64().array()))))
                .toList(),
            omitted.stream()
                .map(file -> new OmittedFile(mask.apply(file.path()), file.reason()))
                .toList(),
            truncated);
  }

  static Harvest of(GuestFiles guest, Globs patterns) throws IOException {
    var choice = new Choice(patterns);
    boolean sawAll = guest.list(choice::consider);
    choice.wanted.sort(Comparator.comparing(GuestFiles.Entry::name));
    List<Optional<Bytes>> contents =
        choice.wanted.isEmpty() ? List.of() : guest.read(choice.wanted);
    List<CollectedFile> files = new ArrayList<>();
    for (int i = 0; i < contents.size(); i++) {
      GuestFiles.Entry entry = choice.wanted.get(i);
      contents
          .get(i)
          .ifPresentOrElse(
              content -> files.add(new CollectedFile(entry.name(), content.length(), content)),
              () -> choice.omit(entry, Reason.UNREADABLE));
    }
    choice.omitted.sort(Comparator.comparing(OmittedFile::path));
    return new Harvest(files, choice.omitted, choice.capped || !sawAll);
  }

  /** Sorts a listing into what will be read and what will not. */
  private static final class Choice {
    final Globs patterns;
    final List<GuestFiles.Entry> wanted = new ArrayList<>();
    final List<OmittedFile> omitted = new ArrayList<>();
    boolean capped;
    long bytes;
    int seen;

    Choice(Globs patterns) {
      this.patterns = patterns;
    }

    boolean consider(GuestFiles.Entry entry) {
      if (entry.kind() == GuestFiles.Kind.UNREADABLE) {
        if (patterns.mayMatchUnder(entry.name())) {
          omit(entry, Reason.UNREADABLE);
        }
      } else if (patterns.matches(entry.name())
          || (entry.kind() == GuestFiles.Kind.SPECIAL && patterns.namesAsDirectory(entry.name()))) {
        choose(entry);
      }
      return ++seen < MAX_ENTRIES;
    }

    private void choose(GuestFiles.Entry entry) {
      Bytes path = entry.path();
      if (entry.kind() != GuestFiles.Kind.FILE) {
        omit(entry, Reason.NOT_A_FILE);
      } else if (Text.decode(path.array(), path.length())
          .filter(RelativePaths::staysInside)
          .isEmpty()) {
        omit(entry, Reason.BAD_NAME);
      } else if (wanted.size() == MAX_FILES || entry.size() > MAX_BYTES - bytes - path.length()) {
        capped = true;
        omit(entry, Reason.OVER_CAP);
      } else {
        bytes += entry.size() + path.length();
        wanted.add(entry);
      }
    }

    void omit(GuestFiles.Entry entry, Reason reason) {
      capped |= omitted.size() == MAX_OMISSIONS;
      if (omitted.size() < MAX_OMISSIONS) {
        omitted.add(new OmittedFile(entry.name(), reason));
      }
    }
  }
}

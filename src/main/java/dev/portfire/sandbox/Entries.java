package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.GuestTree;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A sandbox's files with their details: owners' names, and extended attributes. */
public final class Entries {
  private static final int MAX_ATTRIBUTE_BYTES = 2048;

  /**
   * A file with its details.
   *
   * @param leadsTo the kind of what a link leads to, or else its own
   * @param attributes those under {@code user.}, without that
   */
  public record Entry(
      FileInfo file,
      FileInfo.FileKind leadsTo,
      String owner,
      String group,
      Map<String, String> attributes) {}

  /** What is null stays as it is. */
  public record Change(
      @Nullable Long uid, @Nullable Long gid, @Nullable Long mode, Map<String, String> attributes) {
    public Change {
      Refusal.within("uid", uid, 0, 0, Integer.MAX_VALUE);
      Refusal.within("gid", gid, 0, 0, Integer.MAX_VALUE);
      Refusal.within("mode", mode, 0, 0, 07777);
      String all = String.join("", attributes.keySet()) + String.join("", attributes.values());
      if (attributes.size() > GuestTree.MAX_ATTRIBUTES
          || all.getBytes(UTF_8).length > MAX_ATTRIBUTE_BYTES
          || all.indexOf(0) >= 0) {
        throw Refusal.invalid(
            "metadata",
            "may have %d pairs of %d bytes in all, without NUL"
                .formatted(GuestTree.MAX_ATTRIBUTES, MAX_ATTRIBUTE_BYTES));
      }
    }

    public boolean isEmpty() {
      return uid == null && gid == null && mode == null && attributes.isEmpty();
    }
  }

  private final Uses uses;

  Entries(Uses uses) {
    this.uses = uses;
  }

  /** A link is shown as itself. */
  public Entry describe(Client client, FileInfo.AtPath place) {
    return read(client, place, "stat", 0).getFirst();
  }

  /** Each directory comes just before what is in it. A listing that is too long is refused. */
  public List<Entry> list(Client client, FileInfo.AtPath place, @Nullable Long depth) {
    List<Entry> all =
        read(client, place, "list", Refusal.within("depth", depth, 1, 1, SandboxFiles.MAX_DEPTH));
    SandboxFiles.require("path", all.getFirst().file(), FileInfo.FileKind.DIRECTORY);
    return all.stream()
        .skip(1)
        .sorted(Comparator.comparing(entry -> entry.file().path().replace('/', '\0')))
        .toList();
  }

  private List<Entry> read(Client client, FileInfo.AtPath place, String action, long depth) {
    return SandboxFiles.at(
        uses,
        client,
        place,
        action,
        (use, tree, path) -> {
          requireDetails(use);
          try (var _ = use.inTime()) {
            GuestTree.Reading reading =
                use.own(tree.read(path, GuestTree.Contents.DETAILS, depth > 0, depth, 0));
            List<Entry> all = new ArrayList<>();
            for (var node = SandboxFiles.first(reading); node != null; node = reading.next()) {
              if (all.size() > SandboxFiles.MAX_LISTED) {
                throw Refusal.invalid("path", "has over " + SandboxFiles.MAX_LISTED + " entries");
              }
              GuestTree.Details details = reading.details();
              var entry =
                  new Entry(
                      FileInfo.of(path, node),
                      FileInfo.kindOf(details.leadsTo()),
                      details.owner(),
                      details.group(),
                      details.attributes());
              client.memory().grow(depth > 0 ? 4L * entry.toString().length() : 0);
              all.add(entry);
            }
            return all;
          }
        });
  }

  private static void requireDetails(Use use) {
    if (!use.agent().canSudo()) {
      throw new Refusal(
          ErrorCode.FORBIDDEN,
          "the sandbox is too old to tell files' details. Pause it, and resume it with memory:"
              + " false");
    }
  }

  public void change(Client client, FileInfo.AtPath place, Change change) {
    SandboxFiles.at(
        uses,
        client,
        place,
        "change",
        (use, tree, path) -> {
          requireDetails(use);
          try (var _ = use.inTime()) {
            use.own(
                    tree.change(
                        path,
                        orSame(change.uid()),
                        orSame(change.gid()),
                        orSame(change.mode()),
                        change.attributes()))
                .await();
          }
          return path;
        });
  }

  private static int orSame(@Nullable Long number) {
    return number == null ? -1 : number.intValue();
  }
}

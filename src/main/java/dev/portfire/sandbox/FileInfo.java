package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.GuestTree;
import dev.portfire.model.Word;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Something in a sandbox's file system. */
@Schema
public record FileInfo(
    String name,
    String path,
    FileKind kind,
    long size,
    @Schema(description = "Its permissions, in octal.") String mode,
    long uid,
    long gid,
    Instant modifiedAt,
    @Schema(description = "Where a link leads.") @Nullable String target) {
  /** What it is. */
  public enum FileKind implements Word {
    FILE,
    DIRECTORY,
    SYMLINK,
    OTHER
  }

  /** A path in a sandbox. One that is relative is under the user's home. */
  @Schema(additionalProperties = Schema.False.class)
  public record AtPath(@Nullable String id, @Nullable String path, @Nullable String user) {}

  /** A file to read. */
  @Schema
  public record ReadRequest(
      @Nullable String id, @Nullable String path, @Nullable String user, @Nullable Long offset) {}

  /** A file to write. Missing directories are made. */
  @Schema
  public record WriteRequest(
      @Nullable String id,
      @Nullable String path,
      @Nullable String user,
      @Schema(description = "In octal. By default the old file's, or 644.")
          @Nullable String mode) {}

  /** A directory to list. */
  @Schema
  public record ListRequest(
      @Nullable String id,
      @Nullable String path,
      @Nullable String user,
      @Schema(description = "1 by default.") @Nullable Long depth) {}

  /** A path, and perhaps all that is under it. */
  @Schema
  public record TreeRequest(
      @Nullable String id,
      @Nullable String path,
      @Nullable String user,
      @Nullable Boolean recursive) {}

  /** A new name. Missing directories are made, and a file that is there is replaced. */
  @Schema(additionalProperties = Schema.False.class)
  public record MoveRequest(
      @Nullable String id, @Nullable String from, @Nullable String to, @Nullable String user) {}

  /** By path. */
  @Schema
  public record FileList(
      List<FileInfo> files,
      @Schema(description = "Whether there were over 50,000.") boolean truncated) {}

  /** A change under a watched directory. */
  @Schema
  public record FileEvent(
      @Schema(
              description =
                  "started, created, written, removed, renamed, changed, or overflow when some were"
                      + " lost.")
          String type,
      @Schema(description = "Relative to the directory.") String name) {}

  static FileKind kindOf(int bits) {
    return switch (bits) {
      case GuestTree.FILE -> FileKind.FILE;
      case GuestTree.DIRECTORY -> FileKind.DIRECTORY;
      case GuestTree.LINK -> FileKind.SYMLINK;
      default -> FileKind.OTHER;
    };
  }

  /**
   * @param root the path that the node's name is relative to
   */
  static FileInfo of(String root, GuestTree.Node node) {
    String path =
        node.name().length() == 0
            ? root
            : (root.equals("/") ? "" : root) + "/" + new String(node.name().array(), UTF_8);
    FileKind kind = kindOf(node.kind());
    return new FileInfo(
        path.substring(path.lastIndexOf('/') + 1),
        path,
        kind,
        node.size(),
        "%03o".formatted(node.mode() & 07777),
        node.uid(),
        node.gid(),
        node.modified(),
        kind == FileKind.SYMLINK ? new String(node.target().array(), UTF_8) : null);
  }
}

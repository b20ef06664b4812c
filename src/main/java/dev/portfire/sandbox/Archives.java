package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.channel.GuestTree;
import dev.portfire.channel.Violation;
import dev.portfire.gate.Mask;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.attribute.FileTime;
import java.util.concurrent.TimeUnit;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Directories in and out of sandboxes, as tar. */
public final class Archives {
  private static final byte[] ZEROS = new byte[8192];

  private final Uses uses;

  Archives(Uses uses) {
    this.uses = uses;
  }

  /** What is in a directory, or one file. Sockets, pipes and devices are left out. */
  public void read(Client client, FileInfo.AtPath request, OutputStream out) {
    SandboxFiles.at(
        uses,
        client,
        request,
        "pack",
        (use, tree, path) -> {
          GuestTree.Reading reading =
              use.own(tree.read(path, GuestTree.Contents.OF_ALL, true, SandboxFiles.MAX_DEPTH, 0));
          GuestTree.Node top = SandboxFiles.first(reading);
          // In this encoding a name's bytes pass as they are.
          TarArchiveOutputStream tar = Tars.writer(out, ISO_8859_1);
          if (top.kind() == GuestTree.FILE) {
            pack(
                new String(FileInfo.of(path, top).name().getBytes(UTF_8), ISO_8859_1),
                top,
                reading,
                use.passage().mask(),
                tar);
          }
          for (GuestTree.Node node; (node = reading.next()) != null; ) {
            String name = new String(node.name().array(), ISO_8859_1);
            if (name.isEmpty() || !RelativePaths.staysInside(name)) {
              throw new Violation("a name outside its directory");
            }
            pack(name, node, reading, use.passage().mask(), tar);
          }
          tar.finish();
          return path;
        });
  }

  private static void pack(
      String name,
      GuestTree.Node node,
      GuestTree.Reading reading,
      Mask mask,
      TarArchiveOutputStream tar)
      throws IOException {
    TarArchiveEntry entry =
        switch (node.kind()) {
          case GuestTree.FILE -> new TarArchiveEntry(name, TarConstants.LF_NORMAL);
          case GuestTree.DIRECTORY -> new TarArchiveEntry(name + "/", TarConstants.LF_DIR);
          case GuestTree.LINK -> new TarArchiveEntry(name, TarConstants.LF_SYMLINK);
          default -> null;
        };
    if (entry == null) {
      return;
    }
    entry.setMode(node.mode() & 0777);
    entry.setModTime(FileTime.from(node.modified().getEpochSecond(), TimeUnit.SECONDS));
    entry.setUserId(node.uid());
    entry.setGroupId(node.gid());
    entry.setLinkName(new String(node.target().array(), ISO_8859_1));
    entry.setSize(node.kind() == GuestTree.FILE ? node.size() : 0);
    tar.putArchiveEntry(entry);
    // The header has promised a size, so a file that shrank is made up with zeros.
    for (long left = entry.getSize() - SandboxFiles.pour(reading, mask, entry.getSize(), tar);
        left > 0;
        left -= ZEROS.length) {
      tar.write(ZEROS, 0, (int) Math.min(left, ZEROS.length));
    }
    tar.closeArchiveEntry();
  }

  /**
   * Into a directory, which is made if need be. Each file appears whole or not at all, and those
   * before a failure stay.
   */
  public void write(Client client, FileInfo.AtPath request, InputStream archive) {
    SandboxFiles.at(
        uses,
        client,
        request,
        "unpack",
        (use, tree, path) -> {
          var tar = new Tars.Reader(archive);
          GuestTree.Writing writing = use.own(tree.write(false));
          writing.add(path, "", GuestTree.DIRECTORY | 0755, null, InputStream.nullInputStream());
          try {
            for (Tars.Member member; (member = tar.next()) != null; ) {
              String target =
                  member.kind() == Tars.HARD_LINK ? path + "/" + member.target() : member.target();
              writing.add(
                  path + "/" + member.name(),
                  target,
                  member.kind() | member.permissions(),
                  member.modified(),
                  tar.content());
            }
          } catch (Tars.Malformed e) {
            throw Refusal.invalid("archive", Text.cause(e));
          }
          writing.finish();
          return path;
        });
  }
}

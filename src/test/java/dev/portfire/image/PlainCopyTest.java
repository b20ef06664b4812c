package dev.portfire.image;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PlainCopyTest {
  private static final Budget FREE = _ -> {};

  @TempDir Path directory;

  private static Node node(int mode, int owner, String target) {
    return new Node(Attributes.plain(mode).ownedBy(owner, owner), Content.NONE, target);
  }

  /** Each member's permissions and owner, and a link's target. */
  private Map<String, String> copyOf(Tree tree) throws IOException {
    Path image = directory.resolve("image");
    try (OutputStream out = Files.newOutputStream(image)) {
      new ErofsWriter(tree).writeTo(out, FREE);
    }
    var archive = new ByteArrayOutputStream();
    PlainCopy.write(image, archive);
    Map<String, String> members = new TreeMap<>();
    try (var in = new TarArchiveInputStream(new ByteArrayInputStream(archive.toByteArray()))) {
      for (TarArchiveEntry each; (each = in.getNextEntry()) != null; ) {
        members.put(
            each.getName().replaceFirst("/$", ""),
            "%o %d%s".formatted(each.getMode(), each.getLongUserId(), each.getLinkName()));
      }
    }
    return members;
  }

  @Test
  void nothingInItGivesAPrivilegeOrSteersAMount() throws IOException {
    var tree = new Tree(FREE);
    tree.put("bin/su", node(Attributes.FILE | 06755, 0, ""));
    tree.put("srv/disk", node(Attributes.BLOCK_DEVICE | 0666, 0, ""));
    tree.put("srv/far", node(Attributes.FILE | 0600, 100_000, ""));
    tree.put("srv/near", node(Attributes.FILE | 0600, 65_535, ""));
    tree.put(".portfire", node(Attributes.LINK | 0777, 0, "/srv"));
    tree.put("dev/layout", node(Attributes.FILE | 0644, 0, ""));
    assertThat(copyOf(tree))
        .containsEntry("bin/su", "755 0")
        .containsEntry("srv/far", "600 65534")
        .containsEntry("srv/near", "600 65535")
        .containsEntry(".portfire", "700 0")
        .containsKeys(".portfire/layout", ".portfire/agent", ".portfire/io", "etc/ld.so.preload")
        .doesNotContainKeys("srv/disk", "srv/agent", "dev/layout");
  }
}

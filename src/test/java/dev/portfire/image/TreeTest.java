package dev.portfire.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.portfire.model.Bytes;
import dev.portfire.model.Disk;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.apache.commons.compress.archivers.tar.TarUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TreeTest {
  private static final Budget FREE = _ -> {};

  @TempDir Path directory;

  /** Members are {@code dir/}, {@code file=content}, {@code link>target} and {@code hard:first}. */
  private static byte[] tar(String members) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var tar = new TarArchiveOutputStream(bytes, "UTF-8")) {
      tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
      for (String member : members.strip().split(" +", -1)) {
        String[] parts = (member + "=").split("[=>:]", -1);
        byte type =
            member.contains(">")
                ? TarConstants.LF_SYMLINK
                : member.contains(":") ? TarConstants.LF_LINK : TarConstants.LF_NORMAL;
        var entry = new TarArchiveEntry(parts[0], type, true);
        byte[] content = member.contains("=") ? parts[1].getBytes(UTF_8) : new byte[0];
        entry.setLinkName(member.contains("=") ? "" : parts[1]);
        entry.setSize(content.length);
        tar.putArchiveEntry(entry);
        tar.write(content);
        tar.closeArchiveEntry();
      }
    }
    return bytes.toByteArray();
  }

  private Path layer(byte[] tar, Budget budget) throws IOException {
    Path file = Files.createTempFile(directory, "layer", "");
    try (var layer = new Layer.Writer(file, budget)) {
      TarReader.copy(Unpacking.of(new ByteArrayInputStream(tar)), layer, true, budget);
      layer.finish();
    }
    return file;
  }

  private Tree stack(String layers) throws IOException {
    var tree = new Tree(FREE);
    for (String members : layers.split(";", -1)) {
      tree.apply(layer(tar(members), FREE));
    }
    return tree;
  }

  private static String show(Tree tree) throws IOException {
    List<String> members = new ArrayList<>();
    tree.root()
        .walk(
            "",
            (path, node) ->
                members.add(
                    node.isDirectory()
                        ? path + "/"
                        : node.is(Attributes.LINK)
                            ? path + ">" + node.target()
                            : path + "=" + Raw.of(node.content().source().read())));
    return String.join(" ", members.subList(1, members.size()));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a=1 b=2 ; .wh.a=                        | b=2
          d/ d/a=1 ; d/b=2 d/.wh..wh..opq=        | d/ d/b=2
          a=1 ; a=2 .wh.a=                        | a=2
          d/a=1 ; .wh.d= d/b=2                    | d/ d/b=2
          d/a=1 ; d=2                             | d=2
          d=1 ; d/ d/a=2                          | d/ d/a=2
          b/x=1 a>b ; a/ a/.wh..wh..opq=          | a/ b/ b/x=1
          a=1 b:a ; a=2                           | a=2 b=1
          a=1 ; b:/a                              | a=1 b=1
          usr/lib/ lib>usr/lib ; lib/x=1          | lib>usr/lib usr/ usr/lib/ usr/lib/x=1
          /abs=1 ./dot=2 .wh.nothing=             | abs=1 dot=2
          out>../../.. out/etc/x=1                | etc/ etc/x=1 out>../../..
          d/out>/tmp d/out/x=1                    | d/ d/out>/tmp tmp/ tmp/x=1
          f=1 l>f ; l=2                           | f=1 l=2
          """)
  void layersAddUp(String layers, String expected) throws IOException {
    assertThat(show(stack(layers))).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ../x=1              | climbs out of the tree
          a/../../x=1         | climbs out of the tree
          h:../../etc/passwd  | climbs out of the tree
          .wh...=             | climbs out of the tree
          h:/etc/passwd       | which is no file of the image
          d/ h:d              | which is no file of the image
          a>b b>a a/x=1       | too many links
          f=1 f/x=1           | a file is in its way
          .=1                 | would replace the root
          d/.wh.=             | a whiteout of no name
          """)
  void aHostileLayerIsRefused(String layers, String complaint) throws IOException {
    assertThatThrownBy(() -> stack(layers))
        .isInstanceOf(IOException.class)
        .hasMessageContaining(complaint);
    assertThat(Disk.list(directory))
        .allMatch(file -> file.getFileName().toString().startsWith("layer"));
  }

  @Test
  void depthIsBoundedAlsoThroughLinks() {
    String deep = "d/".repeat(200);
    assertThatThrownBy(() -> stack(deep + " l>" + deep + " l/" + deep + "x=1"))
        .hasMessageContaining("over 256 deep");
  }

  @Test
  void aBombIsStoppedBeforeItIsWritten() throws IOException {
    byte[] header = Arrays.copyOf(tar("big=1"), 512);
    TarUtils.formatLongOctalOrBinaryBytes(1L << 40, header, 124, 12);
    Budget small =
        bytes -> {
          if (bytes > 1 << 20) {
            throw new IOException("too much");
          }
        };
    assertThatThrownBy(() -> layer(sealed(header), small)).hasMessage("too much");
    assertThat(Files.size(Disk.list(directory).getFirst())).isZero();
  }

  private static byte[] sealed(byte[] tar) {
    Arrays.fill(tar, 148, 156, (byte) ' ');
    TarUtils.formatCheckSumOctalBytes(
        TarUtils.computeCheckSum(Arrays.copyOf(tar, 512)), tar, 148, 8);
    return tar;
  }

  @Test
  void anyDamageIsATreeOrAClearError() throws IOException {
    byte[] whole = tar("n".repeat(120) + "=1 d/ d/l>x h:" + "n".repeat(120));
    var random = new Random(1);
    int refused = 0;
    for (int round = 0; round < 500; round++) {
      byte[] damaged = whole.clone();
      damaged[random.nextInt(700)] = (byte) random.nextInt(256);
      try {
        new Tree(FREE).apply(layer(sealed(damaged), FREE));
      } catch (IOException e) {
        refused++;
      }
    }
    assertThat(refused).isBetween(10, 490);
  }

  private Tree intricate() throws IOException {
    String many =
        String.join(" ", IntStream.range(0, 700).mapToObj(i -> "many/file" + i + "=" + i).toList());
    Tree tree =
        stack(
            many
                + " +first=0 empty= block="
                + "x".repeat(4096)
                + " link>"
                + "t".repeat(200)
                + " hard:block");
    var extended =
        new TreeMap<>(
            Map.of(
                "security.capability",
                Bytes.wrap(HexFormat.of().parseHex("01000002800a00ff")),
                "user.empty",
                Bytes.EMPTY));
    tree.put(
        "caf\u00e9" + "n".repeat(150),
        new Node(
            new Attributes(Attributes.FILE | 04751, 3_000_000, -2, 1L << 33, 0, extended),
            Content.of(new byte[] {1}),
            ""));
    tree.put(
        "device",
        new Node(
            new Attributes(
                Attributes.BLOCK_DEVICE, 0, 6, 5, Attributes.device(259, 300), new TreeMap<>()),
            Content.NONE,
            ""));
    return tree;
  }

  private Path image(Tree tree) throws IOException {
    Path file = Files.createTempFile(directory, "image", "");
    var writer = new ErofsWriter(tree);
    try (OutputStream out = Files.newOutputStream(file)) {
      writer.writeTo(out, FREE);
    }
    assertThat(Files.size(file)).isEqualTo(writer.bytes());
    return file;
  }

  @Test
  void aTreeSurvivesItsImageAndItsTar() throws IOException {
    Tree tree = intricate();
    Path first = image(tree);
    Tree read = ErofsReader.read(first, FREE);
    assertThat(show(read)).isEqualTo(show(tree));
    assertThat(read.find("hard").orElseThrow()).isSameAs(read.find("block").orElseThrow());

    var tar = new ByteArrayOutputStream();
    TarWriter.write(read, tar, FREE);
    var again = new Tree(FREE);
    again.apply(layer(tar.toByteArray(), FREE));
    assertThat(image(again)).hasSameBinaryContentAs(first);
  }

  @Test
  void theFormatsOwnCheckerTakesTheImage() throws Exception {
    Process check =
        new ProcessBuilder("fsck.erofs", "--extract", image(intricate()).toString())
            .redirectErrorStream(true)
            .start();
    assertThat(check.inputReader(UTF_8).lines()).isEmpty();
    assertThat(check.waitFor()).isZero();
  }
}

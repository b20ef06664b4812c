package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.Charset;
import java.util.HexFormat;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.junit.jupiter.api.Test;

class TarsTest {
  private static byte[] archive(String name, Charset names, boolean extended, int globalHeaders)
      throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var tar = Tars.writer(bytes, names)) {
      tar.setAddPaxHeadersForNonAsciiNames(extended);
      for (int i = 0; i < globalHeaders; i++) {
        var header = new TarArchiveEntry("global", TarConstants.LF_PAX_GLOBAL_EXTENDED_HEADER);
        header.addPaxHeader("comment" + i, "a");
        tar.putArchiveEntry(header);
      }
      tar.putArchiveEntry(new TarArchiveEntry(name));
      tar.closeArchiveEntry();
    }
    return bytes.toByteArray();
  }

  private static String firstName(byte[] archive) throws IOException {
    return new Tars.Reader(new ByteArrayInputStream(archive)).next().name();
  }

  @Test
  void aNameIsDecodedOnceOrRefused() throws IOException {
    String likeUtf8 = new String("é".getBytes(UTF_8), ISO_8859_1);
    assertThat(firstName(archive(likeUtf8, UTF_8, false, 0))).isEqualTo(likeUtf8);
    assertThat(firstName(archive(likeUtf8, UTF_8, true, 0))).isEqualTo(likeUtf8);
    assertThatThrownBy(() -> firstName(archive("é", ISO_8859_1, false, 0)))
        .hasMessageContaining("is not UTF-8");
  }

  @Test
  void globalHeadersCannotPileUp() throws IOException {
    assertThat(firstName(archive("a", UTF_8, false, 4))).isEqualTo("a");
    assertThatThrownBy(() -> firstName(archive("a", UTF_8, false, 5)))
        .hasMessageContaining("over 4 global headers");
  }

  @Test
  void anotherPackingIsNamed() {
    assertThatThrownBy(() -> firstName(HexFormat.of().parseHex("28b52ffd0000")))
        .hasMessageContaining("packed with zstd");
  }
}

package dev.portfire.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Bytes;
import java.nio.ByteBuffer;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class CaptureTest {
  private static Capture.Rendering cut(byte[] bytes, int length) {
    var capture = new Capture();
    capture.append(ByteBuffer.wrap(bytes, 0, length / 2));
    capture.append(ByteBuffer.wrap(bytes, length / 2, length - length / 2));
    capture.markTruncated();
    return capture.render();
  }

  @Property(seed = "1")
  void textCutAnywhereStaysText(@ForAll String start, @ForAll @IntRange(max = 9) int keep) {
    String text = new String((start + "é€😀").getBytes(UTF_8), UTF_8);
    byte[] bytes = text.getBytes(UTF_8);
    Capture.Rendering rendering = cut(bytes, bytes.length - keep);
    assertThat(rendering.exact()).isNull();
    assertThat(text).startsWith(rendering.text());
    assertThat(rendering.text().getBytes(UTF_8).length)
        .isBetween(bytes.length - keep - 3, bytes.length - keep);
  }

  @Property(seed = "1")
  void whatIsNotTextIsKeptExactly(@ForAll byte[] rest) {
    byte[] bytes = ByteBuffer.allocate(rest.length + 1).put((byte) 0xff).put(rest).array();
    assertThat(cut(bytes, bytes.length).exact()).isEqualTo(Bytes.wrap(bytes));
  }
}

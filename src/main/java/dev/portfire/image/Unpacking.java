package dev.portfire.image;

import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.HexFormat;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.commons.compress.compressors.xz.XZCompressorInputStream;

/** Undoes whichever compression a stream begins with. */
public final class Unpacking {
  private static final int BUFFER = 64 << 10;

  private Unpacking() {}

  /** Closing the result closes the source. A window of over 128 MiB is refused. */
  public static InputStream of(InputStream source) throws IOException {
    return of(source, 27);
  }

  /** One of at most 16 MiB, which is twice what the tools take by default. */
  public static InputStream withSmallWindow(InputStream source) throws IOException {
    return of(source, 24);
  }

  private static InputStream of(InputStream source, int windowBits) throws IOException {
    var in = new BufferedInputStream(source, BUFFER);
    in.mark(TarReader.BLOCK);
    byte[] start = in.readNBytes(TarReader.BLOCK);
    in.reset();
    if (TarReader.isHeader(start)) {
      return in;
    }
    String magic = HexFormat.of().formatHex(start);
    InputStream plain = in;
    if (magic.startsWith("1f8b08")) {
      plain = new GZIPInputStream(in, BUFFER);
    } else if (magic.matches("(28b52ffd|5.2a4d18).*")) {
      plain = new ZstdInputStreamNoFinalizer(in).setLongMax(windowBits);
    } else if (magic.startsWith("425a68")) {
      plain = new BZip2CompressorInputStream(in, true);
    } else if (magic.startsWith("fd377a585a00")) {
      plain =
          XZCompressorInputStream.builder()
              .setInputStream(in)
              .setDecompressConcatenated(true)
              .setMemoryLimitKiB(1 << (windowBits - 10))
              .get();
    }
    return new BufferedInputStream(plain, BUFFER);
  }
}

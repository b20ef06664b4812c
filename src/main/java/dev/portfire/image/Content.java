package dev.portfire.image;

import com.google.common.io.ByteSource;
import com.google.common.io.MoreFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;

/** A file's bytes, which stay in their layer or image until they are wanted. */
public record Content(ByteSource source, long size) {
  static final Content NONE = of(new byte[0]);

  public static Content of(byte[] bytes) {
    return new Content(ByteSource.wrap(bytes), bytes.length);
  }

  static ByteSource sourceOf(Path file) {
    return MoreFiles.asByteSource(file);
  }

  static Content within(ByteSource file, long offset, long size) {
    return size == 0 ? NONE : new Content(file.slice(offset, size), size);
  }

  Content then(Content rest) {
    return new Content(ByteSource.concat(source, rest.source), size + rest.size);
  }

  public InputStream open() throws IOException {
    return source.openStream();
  }
}

package dev.portfire.cli;

import dev.portfire.model.Text;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** This process's standard streams, lent to a run. */
final class Terminal {
  private static final int STDIN_CHUNK = 1 << 20;

  /** Takes stdin for the program. */
  interface Sink {
    /** Returns false when the program takes no more. */
    boolean write(byte[] data, boolean close) throws IOException;
  }

  /** Whoever read our output has stopped, as {@code head} does. */
  static final class ReaderGone extends IOException {}

  private final Optional<InputStream> stdin;
  private final boolean quiet;
  private final OutputStream stdout = new FileOutputStream(FileDescriptor.out);
  private final OutputStream stderr = new FileOutputStream(FileDescriptor.err);

  Terminal(Optional<InputStream> stdin, boolean quiet) {
    this.stdin = stdin;
    this.quiet = quiet;
  }

  /**
   * Empty when there is surely nothing to read. Descriptor 0, if closed, is now one of the JVM's.
   */
  static Optional<InputStream> standardInput() {
    try {
      Path source = Files.readSymbolicLink(Path.of("/proc/self/fd/0"));
      boolean nothing =
          source.equals(Path.of("/dev/null")) || source.startsWith(System.getProperty("java.home"));
      return nothing ? Optional.empty() : Optional.of(System.in);
    } catch (IOException closed) {
      return Optional.empty();
    }
  }

  /** The request, with stdin kept open if there is one. */
  Map<String, Object> complete(Map<String, Object> request) {
    Map<String, Object> whole = new HashMap<>(request);
    whole.put("stdin_open", stdin.isPresent());
    return whole;
  }

  /** In the background: a run never waits for the end of stdin. */
  void forwardInput(Sink sink) {
    stdin.ifPresent(
        in ->
            Thread.ofPlatform()
                .daemon()
                .start(
                    () -> {
                      try {
                        forward(in, sink);
                      } catch (IOException e) {
                        // To go on would show the program's answer to half of its input.
                        System.exit(Main.fail("cannot pass on stdin: " + Text.cause(e)));
                      }
                    }));
  }

  private static void forward(InputStream in, Sink sink) throws IOException {
    byte[] buffer = new byte[STDIN_CHUNK];
    for (int length; (length = in.read(buffer)) >= 0; ) {
      if (!sink.write(Arrays.copyOf(buffer, length), false)) {
        return;
      }
    }
    sink.write(new byte[0], true);
  }

  void show(String stream, byte[] data) throws IOException {
    if (!quiet) {
      write(stream.equals("stdout") ? stdout : stderr, data);
    }
  }

  void print(byte[] line) throws IOException {
    write(stdout, line);
    write(stdout, new byte[] {'\n'});
  }

  private static void write(OutputStream out, byte[] data) throws IOException {
    try {
      out.write(data);
    } catch (IOException e) {
      throw Text.cause(e).contains("Broken pipe")
          ? new ReaderGone()
          : new IOException("cannot write the output: " + Text.cause(e), e);
    }
  }
}

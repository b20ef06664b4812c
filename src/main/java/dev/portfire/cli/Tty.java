package dev.portfire.cli;

import dev.portfire.vmm.Libc;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** The terminal on stdin. Closing it puts its modes back. */
final class Tty implements Closeable {
  private static final int TCGETS = 0x5401;
  private static final int TCSETS = 0x5402;
  private static final int TCSETSF = 0x5404;
  private static final int TIOCGWINSZ = 0x5413;
  private static final int TERMIOS_BYTES = 36;

  private final byte[] modes;

  private Tty(byte[] modes) {
    this.modes = modes;
  }

  static Optional<Tty> ofStdin() {
    try {
      return Optional.of(new Tty(Libc.control(0, TCGETS, new byte[TERMIOS_BYTES])));
    } catch (IOException noTerminal) {
      return Optional.empty();
    }
  }

  /** Every key passes as it is, and so does all output. */
  void makeRaw() throws IOException {
    ByteBuffer raw = ByteBuffer.wrap(modes.clone()).order(ByteOrder.nativeOrder());
    raw.putInt(0, 0).putInt(4, 0).putInt(12, 0); // the flags for input, output and lines
    raw.put(17 + 5, (byte) 0).put(17 + 6, (byte) 1); // VTIME and VMIN: a read waits for one byte
    Libc.control(0, TCSETS, raw.array());
  }

  /** Also a line that has not been entered yet. */
  void discardInput() throws IOException {
    Libc.control(0, TCSETSF, modes);
  }

  Map<String, Integer> size() throws IOException {
    ByteBuffer size =
        ByteBuffer.wrap(Libc.control(0, TIOCGWINSZ, new byte[8])).order(ByteOrder.nativeOrder());
    return size.getChar(0) == 0 || size.getChar(2) == 0
        ? Map.of()
        : Map.of("rows", (int) size.getChar(0), "columns", (int) size.getChar(2));
  }

  @Override
  public void close() throws IOException {
    Libc.control(0, TCSETS, modes);
  }

  /** By its name, since loading native code would slow every command. */
  static boolean isOn(int descriptor) {
    try {
      return Files.readSymbolicLink(Path.of("/proc/self/fd/" + descriptor))
          .toString()
          .matches("/dev/(pts/|tty|console).*");
    } catch (IOException noTerminal) {
      return false;
    }
  }
}

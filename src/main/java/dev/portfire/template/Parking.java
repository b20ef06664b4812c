package dev.portfire.template;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.portfire.channel.GuestProcess;
import dev.portfire.model.Bytes;
import dev.portfire.model.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** How the host talks to the scripts in rootfs/runners that park an interpreter. */
final class Parking {
  private Parking() {}

  static Bytes runner(String name) {
    try (InputStream in = Parking.class.getResourceAsStream("/runners/" + name)) {
      return Bytes.wrap(requireNonNull(in).readAllBytes());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static void expect(String interpreter, GuestProcess process, String expected) throws IOException {
    if (!read(process, GuestProcess.Pipe.STDOUT).equals(expected)) {
      process.kill();
      throw new ParkingFailure(
          interpreter
              + " did not park: "
              + Text.printable(read(process, GuestProcess.Pipe.STDERR).strip(), 500));
    }
  }

  /** Up to a NUL, or the end. */
  private static String read(GuestProcess process, GuestProcess.Pipe pipe) throws IOException {
    var text = new StringBuilder();
    try (var output = process.output(pipe, 4096)) {
      for (ByteBuffer data; text.indexOf("\0") < 0 && (data = output.read()) != null; ) {
        text.append(UTF_8.decode(data));
      }
    }
    return text.toString();
  }

  /** Two counts, and that many arguments and variables, each ended by NUL. */
  static byte[] commandLine(List<String> arguments, Map<String, String> variables) {
    List<String> strings =
        new ArrayList<>(
            List.of(Integer.toString(arguments.size()), Integer.toString(variables.size())));
    strings.addAll(arguments);
    variables.forEach((name, value) -> strings.add(name + "=" + value));
    return (String.join("\0", strings) + "\0").getBytes(UTF_8);
  }
}

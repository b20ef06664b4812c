package dev.portfire.daemon;

import static java.util.Objects.requireNonNullElse;

import dev.portfire.model.SetupException;
import dev.portfire.model.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where the daemon listens. Port 0 picks a free one. */
record Listen(String host, int port) {
  static final String DEFAULT = "127.0.0.1:7411";

  private static final Pattern FORM =
      Pattern.compile("(?:\\[([0-9a-fA-F:.]+)]|([\\w.-]+)):([0-9]{1,5})");

  static Listen parse(String text) {
    Matcher parts = FORM.matcher(text);
    if (!parts.matches() || Integer.parseInt(parts.group(3)) > 65_535) {
      throw new SetupException(
          "the address to listen on must be like "
              + DEFAULT
              + " or [::1]:7411, not "
              + Text.quote(text));
    }
    return new Listen(
        requireNonNullElse(parts.group(1), parts.group(2)), Integer.parseInt(parts.group(3)));
  }

  boolean isLoopback() {
    try {
      return InetAddress.getByName(host).isLoopbackAddress();
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** Fails now, in one line, where the server would fail later at length. */
  void check() {
    try {
      new ServerSocket(port, 1, InetAddress.getByName(host)).close();
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private SetupException failure(IOException cause) {
    return new SetupException(
        "cannot listen on " + host + ":" + port + ": " + Text.cause(cause), cause);
  }

  /** For clients on this host. */
  String url(String scheme, int boundPort) {
    String local =
        switch (host) {
          case "0.0.0.0" -> "127.0.0.1";
          case "::" -> "::1";
          default -> host;
        };
    return scheme + "://" + (local.contains(":") ? "[" + local + "]" : local) + ":" + boundPort;
  }
}

package dev.portfire.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Waits;
import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;

/**
 * Downloads through the gate, beside the same bytes over the bare channel. The guest does the
 * timing.
 */
final class BenchGate implements Closeable {
  /** The bare channel carries a request's stdin, and this fits in one. */
  private static final int SAMPLE_MIB = 32;

  private static final int ROUNDS = 7;

  /**
   * Both ways, the same loop reads a descriptor to its end, from the first byte on. A small pipe
   * would slow the bare channel, and so flatter the gate.
   */
  private static final String READER =
      """
      import fcntl, os, socket, sys, time
      source = 0
      fcntl.fcntl(source, fcntl.F_SETPIPE_SZ, 1 << 20)
      if len(sys.argv) > 1:
          server = socket.create_connection(('127.0.0.1', int(sys.argv[1])))
          server.sendall(sys.argv[2].encode())
          source = server.fileno()
      piece = [bytearray(1 << 20)]
      total = os.readv(source, piece)
      began = time.monotonic()
      while length := os.readv(source, piece):
          total += length
      print(total >> 20, time.monotonic() - began)
      """;

  /** Times for one sample's bytes. */
  final Samples bare = new Samples();

  final Samples http = new Samples();
  final Samples tcp = new Samples();

  /** The daemon's resident MiB before the long download, the most during it, and after it. */
  final List<Long> residentMib = new ArrayList<>();

  private final ServerSocket server = new ServerSocket(0, 8, InetAddress.ofLiteral("127.0.0.1"));

  BenchGate() throws IOException {
    var _ =
        Waits.start(
            () -> {
              while (true) {
                try (Socket client = server.accept()) {
                  serve(client);
                }
              }
            });
  }

  String address() {
    return "127.0.0.1:" + server.getLocalPort();
  }

  static double mibPerSecond(Samples samples) {
    return SAMPLE_MIB * 1000 / samples.median();
  }

  /** The request's one number is the size in MiB. */
  private static void serve(Socket client) throws IOException {
    var request = new BufferedReader(new InputStreamReader(client.getInputStream(), UTF_8));
    String first = String.valueOf(request.readLine());
    for (String line = first; line != null && !line.isEmpty(); ) {
      line = request.readLine();
    }
    long mib = Long.parseLong(first.replaceFirst("^\\D*(\\d+).*", "$1"));
    OutputStream out = client.getOutputStream();
    if (first.startsWith("GET")) {
      out.write(
          ("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: " + (mib << 20) + "\r\n\r\n")
              .getBytes(UTF_8));
    }
    byte[] piece = new byte[1 << 20];
    for (long sent = 0; sent < mib; sent++) {
      out.write(piece);
    }
  }

  void measure(BenchDaemon daemon, int longMib) throws IOException {
    download(daemon, SAMPLE_MIB, true);
    // First, since a request's stdin passes through the heap and so grows it.
    residentMib.add(daemon.footprint().residentMib());
    Future<Double> download = Waits.start(() -> download(daemon, longMib, true));
    long most = 0;
    do {
      Waits.sleep(Duration.ofMillis(200));
      most = Math.max(most, daemon.footprint().residentMib());
    } while (!download.isDone());
    Waits.get(download, Duration.ZERO, "the long download");
    Collections.addAll(residentMib, most, daemon.footprint().residentMib());
    for (int round = 0; round < ROUNDS; round++) {
      bare.add(overBareChannel(daemon));
      http.add(download(daemon, SAMPLE_MIB, true));
      tcp.add(download(daemon, SAMPLE_MIB, false));
    }
  }

  /** The time for one sample's bytes. */
  static double overBareChannel(BenchDaemon daemon) throws IOException {
    return read(daemon, SAMPLE_MIB, Map.of("stdin_base64", new byte[SAMPLE_MIB << 20]));
  }

  private double download(BenchDaemon daemon, int mib, boolean overHttp) throws IOException {
    String request =
        overHttp ? "GET /" + mib + " HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n" : mib + "\n\n";
    return read(
        daemon,
        mib,
        Map.of(
            "args",
            List.of(Integer.toString(server.getLocalPort()), request),
            "network",
            Map.of("allow", List.of(address()))));
  }

  private static double read(BenchDaemon daemon, int mib, Map<String, Object> source)
      throws IOException {
    Map<String, Object> request = new HashMap<>(source);
    request.putAll(
        Map.of("code", READER, "limits", Map.of("cpu_percent", 100, "timeout_ms", 3_600_000)));
    daemon.settle();
    Map<String, Object> result = daemon.run(request);
    String[] words = String.valueOf(result.get("stdout")).split(" ", -1);
    if (!words[0].equals(Integer.toString(mib))) {
      throw new IOException("a download went wrong: " + result);
    }
    return Double.parseDouble(words[1]) * 1000;
  }

  @Override
  public void close() throws IOException {
    server.close();
  }
}

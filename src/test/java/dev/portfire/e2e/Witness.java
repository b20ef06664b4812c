package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import dev.portfire.model.Waits;
import java.io.BufferedReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * What programs call through the gate, to show that they run. It counts them apart from any record:
 * a program says its name, and is there until it is answered or hangs up.
 */
final class Witness implements Closeable {
  final Multiset<String> visits = ConcurrentHashMultiset.create();
  final Set<String> present = ConcurrentHashMap.newKeySet();
  final AtomicInteger most = new AtomicInteger();

  private final AtomicInteger now = new AtomicInteger();
  private final ServerSocket listener;
  private final String address;

  /** Each visit lasts so long. */
  Witness(String address, Duration stay) throws IOException {
    this.address = address;
    listener = new ServerSocket(0, 100, InetAddress.getByName(address));
    var _ =
        Waits.start(
            () -> {
              while (true) {
                Socket program = listener.accept();
                var _ = Waits.start(() -> receive(program, stay));
              }
            });
  }

  private String receive(Socket program, Duration stay) throws IOException {
    try (program) {
      var lines = new BufferedReader(new InputStreamReader(program.getInputStream(), UTF_8));
      String name = requireNonNull(lines.readLine()).substring(1);
      visits.add(name);
      present.add(name);
      most.accumulateAndGet(now.incrementAndGet(), Math::max);
      try {
        program.setSoTimeout((int) stay.toMillis());
        var _ = lines.readLine();
      } catch (java.net.SocketTimeoutException stayed) {
        // And is answered.
      } finally {
        now.decrementAndGet();
        present.remove(name);
      }
      program.getOutputStream().write('\n');
      return name;
    }
  }

  void grantTo(Api admin, String tenant) {
    admin.ask(
        "PUT /v1/grants/" + tenant,
        "{'network': {'allow': ['*:*']}, 'allow_private': ['" + address + "']}");
  }

  Api.Request visit(String name) {
    return Api.bash(
            "exec 3<>/dev/tcp/%s/%d; echo '#%s' >&3; read <&3"
                .formatted(address, listener.getLocalPort(), name))
        .with("network", Map.of("allow", List.of(address + ":" + listener.getLocalPort())))
        .with("metadata", Map.of("name", name))
        .limit("timeout_ms", 600_000);
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }
}

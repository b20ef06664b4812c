package dev.portfire.daemon;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import dev.portfire.tenant.Load;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Answers HAProxy's agent check: one line on a new connection. The weight is a share of the
 * configured one, so at a weight of 100 it is the number of usual runs that there is room for, and
 * one more.
 */
final class Weigher implements Closeable {
  private static final long HEAVIEST = 256;

  private final ServerSocket listener;

  Weigher(String host, int port, BooleanSupplier isServing, Supplier<Load> room, Load usualRun)
      throws IOException {
    listener = new ServerSocket(port, 64, InetAddress.getByName(host));
    Thread.ofVirtual()
        .name("weigher")
        .start(
            () -> {
              while (!listener.isClosed()) {
                try (Socket balancer = listener.accept()) {
                  String line =
                      isServing.getAsBoolean()
                          ? "ready " + weightOf(room.get(), usualRun) + "%"
                          : "drain";
                  balancer.getOutputStream().write((line + "\n").getBytes(UTF_8));
                } catch (IOException gone) {
                  Undo.quietly(() -> Waits.sleep(Duration.ofMillis(20)));
                }
              }
            });
  }

  /** A full host still answers calls that need no room. */
  static long weightOf(Load room, Load run) {
    long runs =
        Math.min(
            room.runs(),
            Math.min(room.memoryMib() / run.memoryMib(), room.cpuPercent() / run.cpuPercent()));
    return Math.clamp(runs + 1, 1, HEAVIEST);
  }

  @Override
  public void close() throws IOException {
    listener.close();
  }
}

package dev.portfire.gate;

import dev.portfire.channel.ChannelStream;
import dev.portfire.model.Place;
import dev.portfire.model.Undo;
import dev.portfire.model.Waits;
import java.io.Closeable;
import java.io.IOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * The way in to guests' HTTP ports, on a listener of its own. A connection carries one request, so
 * that each is checked, and none can follow another to the wrong guest.
 */
public final class Inlet implements Closeable {
  /** A token's name in a query, and as a cookie. */
  public static final String PARAMETER = "portfire_token";

  private static final int MAX_CONNECTIONS = 4096;

  /** Where tokens lead. */
  public interface Doors {
    /** It throws a refusal unless the visit went well. */
    void enter(String token, Visitor visitor);
  }

  /** Gets a connection to the port. */
  public interface Visitor {
    void visit(ChannelStream port) throws IOException;
  }

  /** The way to another host's guests. */
  public interface Onward {
    /** The undo closes the connection. */
    Socket dial(Place place, Undo undo) throws IOException;
  }

  private final ServerSocket listener;
  private final @Nullable Onward onward;
  private final Set<Socket> clients = ConcurrentHashMap.newKeySet();

  /** The listener belongs to the result. */
  public Inlet(ServerSocket listener, Doors doors, boolean secure) {
    this(listener, doors, secure, null);
  }

  /** It passes on the visits to other hosts' guests. */
  public Inlet(ServerSocket listener, Doors doors, boolean secure, @Nullable Onward onward) {
    this.onward = onward;
    this.listener = listener;
    Thread.ofVirtual()
        .name("inlet")
        .start(
            () -> {
              while (!listener.isClosed()) {
                accept(doors, secure);
              }
            });
  }

  private void accept(Doors doors, boolean secure) {
    try {
      Socket client = listener.accept();
      if (clients.size() >= MAX_CONNECTIONS) {
        client.close();
        return;
      }
      clients.add(client);
      Thread.ofVirtual()
          .name("inlet")
          .start(
              () -> {
                try (client) {
                  new PortVisit(client, secure).serve(doors, onward);
                } catch (IOException gone) {
                  // Nobody is left to tell.
                } finally {
                  clients.remove(client);
                }
              });
    } catch (IOException outOfDescriptors) {
      Undo.quietly(() -> Waits.sleep(Duration.ofMillis(100)));
    }
  }

  @Override
  public void close() throws IOException {
    listener.close();
    clients.forEach(Undo::quietly);
  }
}

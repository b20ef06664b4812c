package dev.portfire.gate;

import dev.portfire.model.Patience;
import dev.portfire.model.Text;
import dev.portfire.model.Undo;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.Map;

/**
 * Downloads for the host itself, within a tenant's grant. Every redirect is judged anew. Closing
 * it, from any thread, ends what is under way.
 */
public final class Fetcher implements Closeable {
  private static final int MAX_REDIRECTS = 10;
  private static final int MAX_URL = 16 << 10;
  private static final int MAX_INTERIM_HEADS = 8;

  private final Reach reach;
  private final int silenceMs;
  private final Sockets sockets = new Sockets();

  /** Trying again would not help. */
  public static final class Forbidden extends IOException {
    Forbidden(String message, Throwable cause) {
      super(message, cause);
    }
  }

  /** A response whose body has yet to be read. */
  public static final class Response implements Closeable {
    private final HttpHead head;
    private final int status;
    private final InputStream body;
    private final Socket socket;
    private final boolean redirected;

    private Response(HttpHead head, HttpReader reader, Socket socket, boolean redirected)
        throws IOException {
      this.head = head;
      this.status = head.status();
      this.body = reader.body(status == 204 || status == 304 ? 0 : head.framing());
      this.socket = socket;
      this.redirected = redirected;
    }

    public int status() {
      return status;
    }

    /** Whether it comes from another server than the one that was asked. */
    public boolean isFromElsewhere() {
      return redirected;
    }

    public List<String> headers(String name) {
      return head.all(name);
    }

    /** Only the response is closed, never this. */
    public InputStream body() {
      return body;
    }

    @Override
    public void close() {
      Undo.quietly(socket);
    }
  }

  Fetcher(Reach reach, Patience patience) {
    this.reach = reach;
    this.silenceMs = (int) patience.transfer().toMillis();
  }

  /** The Authorization header goes to no server but the first. */
  public Response get(String location, Map<String, String> headers) throws IOException {
    Url first = parse(location);
    Url url = first;
    for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      boolean elsewhere = !url.to().equals(first.to()) || url.secure() != first.secure();
      Response response = ask(url, headers, elsewhere);
      if (response.status() / 100 != 3 || response.headers("Location").isEmpty()) {
        return response;
      }
      response.close();
      Url next = follow(url, response.headers("Location").getFirst());
      if (url.secure() && !next.secure()) {
        throw new IOException(url.attempt("GET") + " redirects from HTTPS to plain HTTP");
      }
      url = next;
    }
    throw new IOException(first.attempt("GET") + " redirects over " + MAX_REDIRECTS + " times");
  }

  private static Url follow(Url from, String location) throws Forbidden {
    try {
      return parse(
          URI.create((from.secure() ? "https://" : "http://") + from.authority() + from.path())
              .resolve(location.split("#", 2)[0])
              .toString());
    } catch (IllegalArgumentException e) {
      throw new Forbidden(from.attempt("GET") + " redirects to what is no URL", e);
    }
  }

  private static Url parse(String location) throws Forbidden {
    try {
      return Url.parse(location, MAX_URL);
    } catch (Malformed e) {
      throw new Forbidden("a URL is refused: " + e.getMessage(), e);
    }
  }

  private Response ask(Url url, Map<String, String> headers, boolean elsewhere) throws IOException {
    HttpHead request =
        new HttpHead("GET " + url.path() + url.query() + " HTTP/1.1")
            .add("Host", url.authority())
            .add("User-Agent", "portfire")
            .add("Connection", "close");
    headers.forEach(request::set);
    if (elsewhere) {
      request.remove("Authorization");
    }
    try (var undo = new Undo()) {
      if (reach.egress().check(url.attempt("GET"))) {
        throw new Denied(Denial.Kind.APPROVAL, "the grant holds it for approval");
      }
      Socket plain = undo.own(reach.dialer().dial(url.to(), reach.egress(), sockets));
      plain.setSoTimeout(silenceMs);
      Socket socket =
          url.secure() ? reach.dialer().secure(plain, url.host(), url.to().port()) : plain;
      socket.getOutputStream().write(request.bytes());
      var reader = new HttpReader(socket.getInputStream());
      HttpHead head = reader.head();
      for (int heads = 0; head.status() < 200 && heads < MAX_INTERIM_HEADS; heads++) {
        head = reader.head();
      }
      return undo.keep(new Response(head, reader, plain, elsewhere));
    } catch (IOException e) {
      String message = Text.printable(url.attempt("GET") + ": " + Text.cause(e), 600);
      throw e instanceof Denied denied && denied.kind() != Denial.Kind.UNREACHABLE
          ? new Forbidden(message, e)
          : new IOException(message, e);
    }
  }

  @Override
  public void close() {
    sockets.close();
  }
}

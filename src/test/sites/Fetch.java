import java.io.IOException;
import java.net.URI;

/** Prints what is at a URL. */
class Fetch {
  public static void main(String[] arguments) throws IOException {
    URI.create(arguments[0]).toURL().openStream().transferTo(System.out);
  }
}

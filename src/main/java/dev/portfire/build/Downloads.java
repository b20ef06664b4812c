package dev.portfire.build;

import com.google.common.io.ByteSource;
import com.google.common.io.MoreFiles;
import dev.portfire.gate.Fetcher;
import dev.portfire.model.Text;
import dev.portfire.model.Waits;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** What pulls and ADD share: trying again, and one file for the download under way. */
final class Downloads {
  private static final int TRIES = 5;
  private static final Duration FIRST_PAUSE = Duration.ofMillis(250);
  private static final long LONGEST_PAUSE_SECONDS = 30;

  private final Work work;
  private final Path file;

  /** One try. */
  interface Request {
    Fetcher.Response send() throws IOException;
  }

  /** Takes a response that is no passing failure. */
  interface Reader<T> {
    T read(Fetcher.Response response) throws IOException;
  }

  /** The same again would get the same answer. */
  static final class Final extends IOException {
    Final(String message) {
      super(message);
    }
  }

  Downloads(Work work) {
    this.work = work;
    this.file = work.newFile();
  }

  <T> T persist(Request request, Reader<T> reader) throws IOException {
    for (int tries = 1; ; tries++) {
      Duration pause = FIRST_PAUSE.multipliedBy(1L << (tries - 1));
      try (Fetcher.Response response = request.send()) {
        if (response.status() < 500 && response.status() != 429 && response.status() != 408) {
          return reader.read(response);
        }
        for (String seconds : response.headers("Retry-After")) {
          if (seconds.matches("\\d{1,9}")) {
            pause = Duration.ofSeconds(Math.min(Long.parseLong(seconds), LONGEST_PAUSE_SECONDS));
          }
        }
        throw new IOException("the server answered " + response.status());
      } catch (Final | Fetcher.Forbidden e) {
        throw e;
      } catch (IOException e) {
        work.spend(0);
        if (tries == TRIES) {
          throw new IOException(Text.cause(e) + ", at the last of " + TRIES + " tries", e);
        }
        work.say("trying again after: " + Text.printable(Text.cause(e), 600));
      }
      Waits.sleep(pause);
    }
  }

  /** It takes the place of the last one. */
  ByteSource save(Fetcher.Response response, long most) throws IOException {
    try (OutputStream out = Files.newOutputStream(file)) {
      byte[] piece = new byte[128 << 10];
      long size = 0;
      for (int length; (length = response.body().readNBytes(piece, 0, piece.length)) > 0; ) {
        size += length;
        if (size > most) {
          throw new Final("the server sent over " + most + " bytes");
        }
        work.spend(0);
        out.write(piece, 0, length);
      }
    }
    return MoreFiles.asByteSource(file);
  }
}

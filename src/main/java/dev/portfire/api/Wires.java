package dev.portfire.api;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.concurrent.CompletableFuture;

/** A call's streams, whichever protocol carries them. Its route's kind says which it may use. */
interface Wires {
  CompletableFuture<?> hungUp();

  /** What is uploaded. It fails, and never just ends, if the client gives up. */
  InputStream body();

  /** For a download. */
  OutputStream bytes();

  void send(Record event) throws IOException;
}

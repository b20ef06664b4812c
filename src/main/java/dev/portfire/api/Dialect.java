package dev.portfire.api;

import dev.portfire.model.Refusal;
import java.io.IOException;

/** Another party's protocol on the daemon's port. It has its own credentials and its own errors. */
public interface Dialect {
  /** On the event loop, before any key is looked at. */
  boolean claims(String path);

  /** On a thread of its own. It must admit the caller before it reads the body. */
  void serve(Parley call) throws IOException, InterruptedException;

  /** Nothing of the reply has been sent. */
  void refuse(Parley call, Refusal refusal) throws IOException;
}

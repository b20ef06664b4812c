package dev.portfire.watch;

import dev.portfire.model.Word;

/** What is done about an anomaly, from the mildest. Each also does the first two. */
public enum Response implements Word {
  LOG,
  ALERT,
  FREEZE,
  KILL
}

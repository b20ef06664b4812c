package dev.portfire.gate;

import java.io.IOException;

/** Freezes a program with its deadline, and lets them go on. */
public interface Hold {
  void set(boolean held) throws IOException;
}

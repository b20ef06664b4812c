package dev.portfire.channel;

import java.io.IOException;

/** The guest sent what no agent of ours would. Nothing more from it is believed. */
public final class Violation extends IOException {
  public Violation(String what) {
    super("the guest broke the protocol with " + what);
  }
}

package dev.portfire.model;

import java.time.Duration;

/** How long we wait for a VMM or a guest. The operator stretches all of it on a very slow host. */
public record Patience(int factor) {
  /** From the VMM's start to the agent's hello, and each step of making a snapshot. */
  public Duration boot() {
    return seconds(90);
  }

  /** For an answer that takes no real work. */
  public Duration answer() {
    return seconds(20);
  }

  /** For the files of one request, in or out. */
  public Duration transfer() {
    return seconds(120);
  }

  /** For a VM's memory to be saved or loaded. */
  public Duration image(Shape shape) {
    return seconds(90 + shape.memoryMib() / 32);
  }

  /** Past a program's deadline, before the host stops believing that the guest will enforce it. */
  public Duration grace() {
    return seconds(3);
  }

  private Duration seconds(long seconds) {
    return Duration.ofSeconds(seconds * factor);
  }
}

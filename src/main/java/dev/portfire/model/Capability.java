package dev.portfire.model;

/** What every microVM can do, and another level of isolation may lack. */
public enum Capability implements Word {
  SAVING("pause, snapshot or fork a sandbox"),
  VOLUMES("mount volumes"),
  DISK("give a sandbox a disk: its files lie in memory, and may take half of memory_mib"),
  ROOT("run anything as root"),
  HIGH_IDS("run as a user or a group past 65535"),
  SUDO("let a user become root"),
  TRACE("trace a program"),
  ANOMALIES("notice anomalies"),
  PATHS("enforce rules on paths"),
  DETERMINISTIC("fix the clock and the addresses"),
  LISTED_CALLS("list the system calls that a profile blocks"),
  ANY_PORT("let over 256 ports through the gate: name each rule's ports"),
  BUILDS("run a build's steps");

  private final String deed;

  Capability(String deed) {
    this.deed = deed;
  }

  /** To follow "cannot". */
  String deed() {
    return deed;
  }
}

package dev.portfire.cli;

/** Colour for a terminal on stdout, unless NO_COLOR is set. */
final class Colours {
  private static final boolean ON =
      System.getenv().getOrDefault("NO_COLOR", "").isEmpty()
          && !System.getenv().getOrDefault("TERM", "dumb").equals("dumb")
          && Tty.isOn(1);

  private Colours() {}

  static String heading(String text) {
    return paint(1, text);
  }

  /** A word for how something stands. It may be padded. */
  static String state(String text) {
    return switch (text.strip()) {
      case "ok", "exited", "running", "approved" -> paint(32, text);
      case "warn", "queued", "pending", "paused", "cancelled" -> paint(33, text);
      case "fail",
          "signalled",
          "timed_out",
          "out_of_memory",
          "compile_failed",
          "killed",
          "lost",
          "rejected",
          "dead" ->
          paint(31, text);
      default -> text;
    };
  }

  private static String paint(int code, String text) {
    return ON ? "\033[" + code + "m" + text + "\033[0m" : text;
  }
}

package dev.portfire.profile;

/**
 * What a filter does with a call.
 *
 * @param code as seccomp has it. The lower bits of a listed one are those of the agent's blocked.c
 */
public record Answer(int code) {
  static final Answer ALLOW = new Answer(0x7fff0000);

  private static final int FAIL = 0x00050000;
  private static final int ASK_THE_AGENT = 0x7fc00000;
  private static final int KILLS = 1 << 12;
  private static final int TRAPS = 1 << 13;
  private static final int SOURCE_SHIFT = 14;

  /** Which kind of profile blocked a call. */
  public enum Source {
    DEFAULT(0, "no profile allows it"),
    STRICT(1, "the profile strict forbids it"),
    CUSTOM(2, "the seccomp profile forbids it");

    private final int bits;
    private final String reason;

    Source(int number, String reason) {
      this.bits = number << SOURCE_SHIFT;
      this.reason = reason;
    }

    Answer fail(int errno) {
      return new Answer(ASK_THE_AGENT | bits | errno);
    }

    Answer trap() {
      return fail(TRAPS | Linux.error("ENOSYS"));
    }

    Answer kill() {
      return fail(KILLS | Linux.error("ENOSYS"));
    }

    /** From the lower bits, as the agent reports them. */
    public static Source of(int verdict) {
      return values()[Math.min((verdict >> SOURCE_SHIFT) & 3, values().length - 1)];
    }

    public String reason() {
      return reason;
    }
  }

  /** For a call that ordinary programs try, and do without. It is not listed. */
  static Answer absent() {
    return new Answer(FAIL | Linux.error("ENOSYS"));
  }
}

package dev.portfire.channel;

/** What a stream can be opened for. The codes are those of the agent's wire.h. */
enum Operation {
  CLOCK(1),
  RESEED(2),
  SPAWN(3),
  LIMIT(4),
  START(5),
  INPUT(6),
  OUTPUT(7),
  KILL(8),
  RELEASE(9),
  WRITE_FILES(10),
  LIST_FILES(11),
  READ_FILES(12),
  NETWORK(13),
  FREEZE(14),
  SHADOW(15),
  CONFINE(16),
  HOLD(17),
  USAGE(18),
  JOB(19),
  CONTROL(20),
  FEED(21),
  FOLLOW(22),
  DIAL(23),
  ERRAND(24),
  RENEW(25),
  OBSERVE(26),
  SAMPLE(27),
  SUDO(28);

  private final int code;

  Operation(int code) {
    this.code = code;
  }

  int code() {
    return code;
  }
}

package dev.portfire.channel;

import java.io.IOException;

/** What a forked worker does in a writable guest. The codes are those of the agent's errand.c. */
enum Errand {
  SEND(0),
  RECEIVE(1),
  MOVE(2),
  REMOVE(3),
  WATCH(4),
  LIST_JOBS(5),
  GROW(6),
  FLUSH(7),
  MOUNT(8),
  SETTLE(9),
  CHANGES(10),
  CHANGE_DETAILS(11);

  private final int code;

  Errand(int code) {
    this.code = code;
  }

  ChannelStream run(Channel channel, Account account, Payload arguments) throws IOException {
    Payload request = new Account(account.uid(), account.gid(), "/").appendTo(new Payload().u32(0));
    return channel.open(Operation.ERRAND, request.u32(code).raw(arguments.toArray()));
  }

  ChannelStream runAsRoot(Channel channel, Payload arguments) throws IOException {
    return run(channel, new Account(0, 0, "/"), arguments);
  }
}

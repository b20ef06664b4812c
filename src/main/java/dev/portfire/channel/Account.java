package dev.portfire.channel;

/** A user in the guest, and the directory that its work is done in. */
public record Account(int uid, int gid, String directory) {
  Payload appendTo(Payload payload) {
    return payload.u32(uid).u32(gid).string(directory);
  }
}

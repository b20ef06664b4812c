package dev.portfire.sandbox;

import dev.portfire.channel.GuestError;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;

/** A guest kernel's refusals, in the API's terms. */
final class Errnos {
  static final int ESRCH = 3;
  static final int EAGAIN = 11;
  static final int ENOTTY = 25;
  static final int EPIPE = 32;
  static final int ERANGE = 34;

  private record Meaning(ErrorCode code, String words) {}

  private Errnos() {}

  static Refusal refusal(GuestError error, String action, String object) {
    Meaning meaning = meaningOf(error.errno());
    return new Refusal(
        meaning.code(),
        "cannot " + action + " " + Text.printable(object, 300) + ": " + meaning.words(),
        error);
  }

  private static Meaning meaningOf(int errno) {
    return switch (errno) {
      case 1, 13 -> new Meaning(ErrorCode.PERMISSION_DENIED, "permission denied");
      case 2 -> new Meaning(ErrorCode.FILE_NOT_FOUND, "no such file or directory");
      case 17 -> new Meaning(ErrorCode.ALREADY_EXISTS, "something else is in its place");
      case 27, 28, 122 -> new Meaning(ErrorCode.DISK_FULL, "the disk is full");
      case 30 -> new Meaning(ErrorCode.PERMISSION_DENIED, "the file system is read-only");
      default ->
          new Meaning(
              ErrorCode.GUEST_REFUSED,
              switch (errno) {
                case 4 -> "the work was killed, perhaps for want of memory";
                case 5 -> "an input or output error";
                case EAGAIN, 12 -> "the guest is out of memory or processes";
                case 16 -> "it is in use";
                case 18 -> "that would cross from one file system to another";
                case 20 -> "a part of the path is not a directory";
                case 21 -> "it is a directory";
                case 22, 95 -> "that cannot be done there";
                case 36 -> "the path is too long or too deep";
                case 39 -> "the directory is not empty";
                case 40 -> "there are too many links in the path";
                default -> "errno " + errno;
              });
    };
  }
}

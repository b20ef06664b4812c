package dev.portfire.model;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.EOFException;
import java.net.UnknownHostException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.util.HexFormat;
import java.util.Optional;
import java.util.regex.Pattern;

/** Makes other people's text safe to put in a message or a log line. */
public final class Text {
  private static final Pattern KEY = Pattern.compile("(?i)e2b_[0-9a-f]{8,}");

  /** Letters, marks and symbols that show as nothing. */
  private static final Pattern BLANK =
      Pattern.compile(
          "[\\u034f\\u115f\\u1160\\u17b4\\u17b5\\u180b-\\u180f\\u2800\\u3164\\ufe00-\\ufe0f\\uffa0\\x{e0100}-\\x{e01ef}]");

  private Text() {}

  /**
   * One line of at most {@code limit} characters, with nothing that a terminal would act on, and
   * without a key that was typed in the wrong place.
   */
  public static String printable(String text, int limit) {
    var line = new StringBuilder();
    text.codePoints()
        .limit(limit)
        .forEach(
            point -> {
              switch (Character.getType(point)) {
                case Character.CONTROL,
                    Character.FORMAT,
                    Character.SURROGATE,
                    Character.LINE_SEPARATOR,
                    Character.PARAGRAPH_SEPARATOR ->
                    line.append("\\u%04x".formatted(point));
                default -> line.appendCodePoint(point);
              }
            });
    return KEY.matcher(line).replaceAll("e2b_...")
        + (text.codePointCount(0, text.length()) > limit ? "..." : "");
  }

  /** Whether a reader would not see it for what it is, or a terminal would act on it. */
  public static boolean isHidden(int point) {
    return point != ' '
        && switch (Character.getType(point)) {
          case Character.CONTROL,
              Character.FORMAT,
              Character.SURROGATE,
              Character.LINE_SEPARATOR,
              Character.PARAGRAPH_SEPARATOR,
              Character.SPACE_SEPARATOR,
              Character.PRIVATE_USE,
              Character.UNASSIGNED ->
              true;
          default -> point >= 0x34f && BLANK.matcher(Character.toString(point)).matches();
        };
  }

  /** All of it on one line, with each hidden character as JSON would escape it. */
  public static String spelledOut(String text) {
    var line = new StringBuilder(text.length());
    for (int at = 0; at < text.length(); ) {
      int point = text.codePointAt(at);
      if (isHidden(point)) {
        for (char unit : Character.toChars(point)) {
          line.append("\\u").append(HexFormat.of().toHexDigits(unit));
        }
      } else {
        line.appendCodePoint(point);
      }
      at += Character.charCount(point);
    }
    return line.toString();
  }

  /** The text, if the bytes are UTF-8. */
  public static Optional<String> decode(byte[] bytes, int length) {
    try {
      return Optional.of(UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes, 0, length)).toString());
    } catch (CharacterCodingException e) {
      return Optional.empty();
    }
  }

  public static String quote(String text) {
    return '"' + printable(text, 100) + '"';
  }

  /** What went wrong, in words, also for the exceptions whose message is only a path or nothing. */
  public static String cause(Throwable failure) {
    return switch (failure) {
      case NoSuchFileException e -> e.getFile() + ": no such file";
      case AccessDeniedException e -> e.getFile() + ": permission denied";
      case FileAlreadyExistsException e -> e.getFile() + ": a file is in the way";
      case UnknownHostException e -> "unknown host " + e.getMessage();
      // A watchdog ends a wait by closing its channel.
      case ClosedChannelException _ -> "no answer came in time";
      case EOFException e -> requireNonNullElse(e.getMessage(), "the data ended early");
      default -> requireNonNullElse(failure.getMessage(), failure.getClass().getSimpleName());
    };
  }

  /** Half of a surrogate pair has no UTF-8 form, and would reach the program as a question mark. */
  public static boolean isWellFormed(String text) {
    for (int at = 0; at < text.length(); ) {
      int point = text.codePointAt(at);
      if (point >= Character.MIN_SURROGATE && point <= Character.MAX_SURROGATE) {
        return false;
      }
      at += Character.charCount(point);
    }
    return true;
  }
}

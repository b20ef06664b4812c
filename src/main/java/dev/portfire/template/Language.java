package dev.portfire.template;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Bytes;
import dev.portfire.model.Word;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/** The languages of the base template. */
public enum Language implements Word {
  PYTHON("python3", "main.py"),
  BASH("bash", "main.sh");

  /** Python's declaration of an encoding, which converting the source makes untrue. */
  private static final Pattern CODING =
      Pattern.compile("\\A((?:[^\\n]*\\n)??[ \\t]*#[^\\n]*?coding[:=][ \\t]*)[-\\w.]+");

  private final String interpreter;
  private final String fileName;

  Language(String interpreter, String fileName) {
    this.interpreter = interpreter;
    this.fileName = fileName;
  }

  /** The program's file in the working directory. */
  public String fileName() {
    return fileName;
  }

  public List<String> command() {
    return List.of(interpreter, fileName);
  }

  public Toolchain toolchain() {
    return new Toolchain(word(), fileName, List.of(), command(), "", this == PYTHON, List.of());
  }

  private static boolean isWide(byte[] source) {
    String start = new String(source, 0, Math.min(2, source.length), ISO_8859_1);
    return start.equals("\u00ff\u00fe") || start.equals("\u00fe\u00ff");
  }

  /** For any other language: without a byte order mark, which some compilers refuse. */
  static Bytes utf8(Bytes saved) {
    byte[] source = saved.array();
    if (isWide(source)) {
      return Bytes.utf8(new String(source, StandardCharsets.UTF_16));
    }
    return new String(source, 0, Math.min(3, source.length), UTF_8).equals("\ufeff")
        ? Bytes.wrap(Arrays.copyOfRange(source, 3, source.length))
        : saved;
  }

  /** Source as an editor saved it, in a form that this language's interpreter reads. */
  public Bytes tidy(Bytes saved) {
    byte[] source = saved.array();
    if (isWide(source)) {
      source =
          CODING
              .matcher(new String(source, StandardCharsets.UTF_16))
              .replaceFirst("$1utf-8")
              .getBytes(UTF_8);
    }
    return Bytes.wrap(
        switch (this) {
          case PYTHON -> source;
          case BASH -> withUnixLines(source);
        });
  }

  /** The first line decides, so that a Unix script keeps whatever data it carries. */
  private static byte[] withUnixLines(byte[] source) {
    String text = new String(source, ISO_8859_1).replaceFirst("^\u00ef\u00bb\u00bf", "");
    boolean windows = text.startsWith("\r\n", text.indexOf('\n') - 1);
    return (windows ? text.replace("\r\n", "\n") : text).getBytes(ISO_8859_1);
  }
}

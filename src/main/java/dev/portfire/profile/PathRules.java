package dev.portfire.profile;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.portfire.model.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** Where each kind of access is allowed. A kind without a list is not restricted. */
@Schema(additionalProperties = Schema.False.class)
public record PathRules(
    @Nullable List<String> read,
    @Schema(description = "These can be read too.") @Nullable List<String> write,
    @Schema(description = "These can be read too.") @Nullable List<String> execute) {
  private static final int MAX_PATHS = 256;
  private static final int MAX_BYTES = 16 << 10;

  /** Landlock's rights. Any layer forbids a move between directories, unless it grants that. */
  private static final int EXECUTE = 1;

  private static final int READ = 0b1100;
  private static final int MOVE = 1 << 13;
  private static final int WRITE = 0b111_1111_1111_0010;

  /** Rights on all that is beneath an absolute path. */
  public record Opening(int rights, String path) {}

  /** Of the rights that it handles, it allows only its openings. */
  public record Layer(int handled, List<Opening> openings) {}

  public void check(String field) {
    check(field + ".read", read);
    check(field + ".write", write);
    check(field + ".execute", execute);
  }

  private static void check(String field, @Nullable List<String> paths) {
    if (paths == null) {
      return;
    }
    if (paths.size() > MAX_PATHS || String.join("", paths).getBytes(UTF_8).length > MAX_BYTES) {
      throw Refusal.invalid(field, "has over " + MAX_PATHS + " paths, or over 16 KiB of them");
    }
    for (int index = 0; index < paths.size(); index++) {
      if (!paths.get(index).matches("[^\\x00*?~][^\\x00*?]*")) {
        throw Refusal.invalid(
            field + "[" + index + "]",
            "must be a file or a directory, without wildcards or a tilde");
      }
    }
  }

  /**
   * A compiler writes and starts what it must, and learns of no file that the program could not.
   */
  public PathRules forCompiler() {
    return new PathRules(
        read == null
            ? null
            : Stream.of(read, write, execute, List.of(".", "/tmp"))
                .flatMap(paths -> paths == null ? Stream.empty() : paths.stream())
                .toList(),
        null,
        null);
  }

  /** A path that is not absolute begins in that directory. */
  public Layer in(String directory) {
    int handled =
        (read == null ? 0 : READ)
            | (write == null ? MOVE : WRITE)
            | (execute == null ? 0 : EXECUTE);
    List<Opening> wanted =
        new ArrayList<>(
            List.of(
                new Opening(write == null ? MOVE : 0, "/"), new Opening(READ, "/run/portfire")));
    Stream.of("null", "zero", "full", "random", "urandom", "tty", "pts")
        .forEach(device -> wanted.add(new Opening(READ | WRITE, "/dev/" + device)));
    Stream.of("/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1")
        .forEach(loader -> wanted.add(new Opening(READ | EXECUTE, loader)));
    add(wanted, READ, read, directory);
    add(wanted, READ | WRITE, write, directory);
    add(wanted, READ | EXECUTE, execute, directory);
    return new Layer(
        handled,
        wanted.stream().map(each -> new Opening(each.rights() & handled, each.path())).toList());
  }

  private static void add(
      List<Opening> openings, int rights, @Nullable List<String> paths, String directory) {
    Stream.ofNullable(paths)
        .flatMap(List::stream)
        .forEach(
            path ->
                openings.add(
                    new Opening(rights, path.startsWith("/") ? path : directory + "/" + path)));
  }
}

package dev.portfire.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.portfire.channel.Account;
import dev.portfire.channel.GuestTree;
import dev.portfire.model.ErrorCode;
import dev.portfire.model.Refusal;
import dev.portfire.model.Text;
import dev.portfire.template.Traits;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.util.Arrays;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The user in a guest that a call acts as. The account's directory is its home.
 *
 * @param directory where it starts, and what its paths are relative to
 */
record Login(String name, Account account, String directory) {
  private static final int MAX_PASSWD_BYTES = 1 << 20;
  private static final int MAX_PATH_BYTES = 4000;
  private static final Pattern ENTRY =
      Pattern.compile(
          "([^:\\x00]{1,256}):[^:]*:(\\d{1,9}):(\\d{1,9}):[^:]*:(/[^:\\x00]{0,1023}):.*");

  static Login of(Use use, @Nullable String asked) throws IOException {
    Traits traits = use.row().blueprint().traits();
    boolean usual = asked == null || asked.equals(traits.user());
    Login login =
        asked == null || usual
            ? new Login(
                traits.user(),
                new Account(traits.uid(), traits.gid(), traits.home()),
                traits.directory())
            : lookUp(use, asked, traits)
                .orElseThrow(
                    () ->
                        Refusal.invalid(
                            "user", Text.quote(asked) + " is not in the guest's /etc/passwd"));
    if ((login.account.uid() == 0 || (login.account.gid() == 0 && !usual)) && !use.allowsRoot()) {
      throw Refusal.of(
          ErrorCode.FORBIDDEN,
          "user",
          "root needs a sandbox that was made with root: true, and a grant that allows it");
    }
    return login;
  }

  private static Optional<Login> lookUp(Use use, String nameOrUid, Traits traits)
      throws IOException {
    var text = new ByteArrayOutputStream();
    try (var _ = use.inTime();
        GuestTree.Reading file =
            use.own(
                use.agent()
                    .tree(traits.account())
                    .read("/etc/passwd", GuestTree.Contents.OF_ALL, true, 0, 0))) {
      file.next();
      for (ByteBuffer data; text.size() < MAX_PASSWD_BYTES && (data = file.content()) != null; ) {
        Channels.newChannel(text).write(data);
      }
    }
    return text.toString(UTF_8)
        .lines()
        .map(ENTRY::matcher)
        .filter(
            entry ->
                entry.matches()
                    && (entry.group(1).equals(nameOrUid) || entry.group(2).equals(nameOrUid)))
        .findFirst()
        .map(
            entry ->
                new Login(
                    entry.group(1),
                    new Account(
                        Integer.parseInt(entry.group(2)),
                        Integer.parseInt(entry.group(3)),
                        entry.group(4)),
                    entry.group(4)));
  }

  /** Absolute. One that begins with a tilde is under the home. The guest follows any dots. */
  String resolve(String field, @Nullable String asked) {
    String path = Refusal.required(field, asked);
    if (path.isEmpty() || path.indexOf(0) >= 0 || path.getBytes(UTF_8).length > MAX_PATH_BYTES) {
      throw Refusal.invalid(
          field, "must be a path of 1 to " + MAX_PATH_BYTES + " bytes, without NUL");
    }
    String whole =
        path.matches("(?s)~(/.*)?")
            ? account.directory() + path.substring(1)
            : (path.startsWith("/") ? "" : directory + "/") + path;
    return Arrays.stream(whole.split("/", -1))
        .filter(name -> !name.isEmpty() && !name.equals("."))
        .collect(joining("/", "/", ""));
  }

  GuestTree tree(Use use) {
    return use.agent().tree(account);
  }
}

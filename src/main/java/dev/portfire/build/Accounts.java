package dev.portfire.build;

import dev.portfire.image.Raw;
import dev.portfire.image.Tree;
import dev.portfire.model.Text;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** An image's users and groups. */
final class Accounts {
  static final String PASSWD = "etc/passwd";
  static final String GROUP = "etc/group";
  static final int MAX_BYTES = 1 << 20;
  private static final String NUMBER = "\\d{1,9}";

  private final List<String[]> users;
  private final List<String[]> groups;

  /** The home is empty if the image names none. */
  record User(String name, int uid, int gid, String home) {}

  Accounts(Tree tree) throws IOException {
    users = rows(tree, PASSWD, "[^:]+:[^:]*:" + NUMBER + ":" + NUMBER + ":[^:]*:[^:]*(:.*)?");
    groups = rows(tree, GROUP, "[^:]+:[^:]*:" + NUMBER + "(:.*)?");
  }

  private static List<String[]> rows(Tree tree, String path, String form) throws IOException {
    return Raw.text(Raw.of(tree.read(path, MAX_BYTES).orElse(new byte[0])))
        .lines()
        .filter(line -> line.matches(form) && line.indexOf(0) < 0)
        .map(line -> line.split(":", -1))
        .toList();
  }

  private static Optional<String[]> find(List<String[]> rows, String nameOrNumber) {
    int column = nameOrNumber.matches(NUMBER) ? 2 : 0;
    return rows.stream().filter(row -> row[column].equals(nameOrNumber)).findFirst();
  }

  Optional<User> user(String nameOrUid) {
    return find(users, nameOrUid)
        .map(row -> new User(row[0], Integer.parseInt(row[2]), Integer.parseInt(row[3]), row[5]));
  }

  boolean hasGroup(String nameOrGid) {
    return find(groups, nameOrGid).isPresent();
  }

  /** USER[:GROUP], by names or numbers. As in Docker, a number that is not listed has group 0. */
  User resolve(String text) throws IOException {
    String[] parts = text.split(":", 2);
    String who = parts[0].isEmpty() ? "root" : parts[0];
    Optional<User> listed = user(who);
    if (listed.isEmpty() && !who.matches(NUMBER) && !who.equals("root")) {
      throw new IOException(
          "the image's /etc/passwd has no user "
              + Text.quote(who)
              + ". Add it with a RUN, or give a number");
    }
    User user =
        listed.orElseGet(
            () ->
                who.matches("root|0")
                    ? new User("root", 0, 0, "/root")
                    : new User(who, Integer.parseInt(who), 0, ""));
    return parts.length < 2 || parts[1].isEmpty()
        ? user
        : new User(user.name(), user.uid(), gidOf(parts[1]), user.home());
  }

  private int gidOf(String group) throws IOException {
    Optional<String> number =
        group.matches(NUMBER) ? Optional.of(group) : find(groups, group).map(row -> row[2]);
    if (number.isEmpty() && !group.equals("root")) {
      throw new IOException("the image's /etc/group has no group " + Text.quote(group));
    }
    return Integer.parseInt(number.orElse("0"));
  }
}

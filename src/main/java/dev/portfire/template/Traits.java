package dev.portfire.template;

import dev.portfire.channel.Account;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * All of a template but its files.
 *
 * @param user the name of whom programs run as
 * @param directory the working directory
 * @param warmUp a command, or none
 */
public record Traits(
    ImageConfig config,
    String user,
    int uid,
    int gid,
    String home,
    String directory,
    String shell,
    List<Toolchain> languages,
    List<String> warmUp,
    int poolSize) {
  /** For root, and for an image that names none. */
  public static final String FULL_PATH =
      "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

  public static final Traits BASE =
      new Traits(
          ImageConfig.NONE,
          "user",
          1000,
          1000,
          "/home/user",
          "/home/user",
          "/bin/bash",
          Arrays.stream(Language.values()).map(Language::toolchain).toList(),
          List.of(),
          0);

  /** Stands for those of a built template, where only its files matter. */
  public static final Traits UNREAD = BASE.declaring(List.of(), List.of(), 0);

  public Traits declaring(List<Toolchain> itsLanguages, List<String> itsWarmUp, int itsPoolSize) {
    return new Traits(
        config, user, uid, gid, home, directory, shell, itsLanguages, itsWarmUp, itsPoolSize);
  }

  /** The user, in the working directory. */
  public Account account() {
    return new Account(uid, gid, directory);
  }

  public boolean needsRoot() {
    return uid == 0;
  }

  /** A program's whole environment: a login's, the image's, and then the request's own. */
  public Map<String, String> environment(Map<String, String> requested) {
    Map<String, String> variables = new LinkedHashMap<>();
    variables.put("PATH", "/usr/local/bin:/usr/bin:/bin");
    variables.put("HOME", home);
    variables.put("USER", user);
    variables.put("LOGNAME", user);
    variables.put("SHELL", shell);
    variables.put("LANG", "C.UTF-8");
    variables.putAll(config.env());
    variables.putAll(requested);
    return variables;
  }

  public Optional<Toolchain> language(String name) {
    return languages.stream().filter(each -> each.name().equalsIgnoreCase(name)).findFirst();
  }

  /** The language whose interpreter waits in the snapshot. */
  public Optional<Toolchain> parked() {
    return languages.stream().filter(each -> each.prestart() && !each.runsNode()).findFirst();
  }

  /** The language whose interpreter waits in the VMs of the template's pool. */
  public Optional<Toolchain> parkedInPool() {
    return languages.stream().filter(each -> each.prestart() && each.runsNode()).findFirst();
  }
}

package dev.portfire.template;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What an image, or a Dockerfile so far, says of its programs. Empty stands for nothing said. */
public record ImageConfig(
    String user,
    Map<String, String> env,
    String workdir,
    List<String> entrypoint,
    List<String> cmd,
    List<String> shell) {
  public static final ImageConfig NONE =
      new ImageConfig("", Map.of(), "", List.of(), List.of(), List.of());

  /** In one order, since keys and digests are made of it. */
  public ImageConfig {
    env = Collections.unmodifiableMap(new TreeMap<>(env));
  }

  public ImageConfig withUser(String next) {
    return new ImageConfig(next, env, workdir, entrypoint, cmd, shell);
  }

  public ImageConfig withVariables(Map<String, String> more) {
    Map<String, String> all = new TreeMap<>(env);
    all.putAll(more);
    return new ImageConfig(user, all, workdir, entrypoint, cmd, shell);
  }

  public ImageConfig withWorkdir(String next) {
    return new ImageConfig(user, env, next, entrypoint, cmd, shell);
  }

  public ImageConfig withStart(List<String> nextEntrypoint, List<String> nextCmd) {
    return new ImageConfig(user, env, workdir, nextEntrypoint, nextCmd, shell);
  }

  public ImageConfig withShell(List<String> next) {
    return new ImageConfig(user, env, workdir, entrypoint, cmd, next);
  }

  /** As in Docker, arguments take the place of CMD. */
  public List<String> start(List<String> arguments) {
    return Stream.concat(entrypoint.stream(), (arguments.isEmpty() ? cmd : arguments).stream())
        .toList();
  }

  public String startDirectory() {
    return workdir.isEmpty() ? "/" : workdir;
  }
}

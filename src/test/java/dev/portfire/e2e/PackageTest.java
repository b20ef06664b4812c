package dev.portfire.e2e;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each way of getting Portfire runs the main job, with no checkout at hand. */
@Tag("long")
class PackageTest {
  @TempDir Path directory;

  /** With no network, no Java, and none of the developer's variables. */
  private String mainJob(String launcher) {
    return Host.sh(
        "cd %1$s; mkdir -p bin; ln -sf $(command -v qemu-system-x86_64 dirname readlink) bin; $(command -v unshare) %2$s $(command -v env) -i HOME=%1$s PATH=%1$s/bin PORTFIRE_ISOLATION_ENABLED=emulated %3$s run -c 'print(6*7)' </dev/null"
            .formatted(
                directory,
                Host.sh("id -u").equals("0") ? "--net" : "--net --map-current-user",
                launcher));
  }

  private String built(String ending) {
    return Shell.run(
            Map.of(
                "PORTFIRE_KERNEL", requireNonNullElse(System.getenv("PORTFIRE_KERNEL"), "stock")),
            "",
            "./package",
            directory + "/out")
        .succeeded()
        .lines()
        .filter(file -> file.endsWith(ending))
        .findFirst()
        .orElseThrow();
  }

  @Test
  void theDeb() {
    Host.sh("dpkg-deb --extract " + built(".deb") + " " + directory + "/root");
    assertThat(mainJob("root/usr/bin/portfire")).isEqualTo("42");
    assertThat(
            Host.sh(
                "cd %s/root/usr/share; zcat man/man1/portfire-keys.1.gz; cat bash-completion/completions/portfire"
                    .formatted(directory)))
        .contains(".SS rotate", "complete -F");
  }

  @Test
  void theTarballWhichAlsoServes() {
    Host.sh("cd " + directory + "; tar xzf " + built(".tar.gz") + "; mv portfire-* 'some where'");
    assertThat(mainJob("'some where/portfire'")).isEqualTo("42");
    assertThat(
            Shell.run(
                    Map.of("PORTFIRE_CACHE", directory + "/cache"),
                    "",
                    directory + "/some where/portfire",
                    "bench",
                    "--samples",
                    "1",
                    "--soak",
                    "0",
                    "--load",
                    "0",
                    "--download",
                    "0",
                    "--sandboxes",
                    "0",
                    "--report",
                    directory + "/report")
                .succeeded())
        .contains("warm pool");
  }

  /** What is committed, so this fails for a file that was never added. */
  @Test
  void aCloneFromAGitUrl() {
    assertThat(
            Host.sh(
                "git clone --quiet file://$PWD %1$s/clone; PORTFIRE_HOME=%1$s/home %1$s/clone/portfire run -c 'print(6*7)' </dev/null"
                    .formatted(directory)))
        .isEqualTo("42");
  }
}

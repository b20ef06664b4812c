package dev.portfire.e2e;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The first command, from an empty cache. Under root it runs as nobody. User namespaces are taken
 * away, as on Ubuntu 24.04, by a seccomp filter that every child inherits.
 */
@Tag("long")
class SetupTest {
  private static final String RUN = "checkout/portfire run -c 'print(6*7)'";

  @TempDir Path directory;

  private String asUser(String script) {
    return "cd "
        + directory
        + "; exec "
        + (Host.sh("id -u").equals("0")
            ? "setpriv --reuid=65534 --regid=65534 --clear-groups "
            : "")
        + "./no-namespaces env -u XDG_CACHE_HOME -u XDG_STATE_HOME -u PORTFIRE_CACHE -u JAVA_HOME"
        + " HOME="
        + directory
        + " MAVEN_OPTS=-Duser.home="
        + directory
        + " bash -c "
        + Shell.quote(script);
  }

  private Shell run(String script) {
    return Shell.run(Map.of(), "", "bash", "-c", asUser(script));
  }

  @Test
  void survivesAnInterruptAndARaceAndThenRebuildsOnlyWhatChanged() throws Exception {
    Host.sh(
        """
        mkdir -p %1$s/checkout %1$s/.m2
        cp -r portfire pom.xml .mvn setup rootfs kernel-config src %1$s/checkout
        [ ! -f ~/.m2/settings.xml ] || cp ~/.m2/settings.xml %1$s/.m2
        gcc -o %1$s/no-namespaces src/test/c/no-namespaces.c
        [ $(id -u) != 0 ] || chown -R 65534:65534 %1$s
        """
            .formatted(directory));
    assertThat(run("unshare --user true").stderr()).contains("not permitted");

    Process first = Shell.builder(Map.of(), "bash", "-c", asUser("exec " + RUN)).start();
    assertThat(
            first
                .errorReader(UTF_8)
                .lines()
                .anyMatch(line -> line.contains("building the base template ...")))
        .isTrue();
    List<ProcessHandle> builders = first.descendants().toList();
    first.toHandle().destroy();
    assertThat(first.waitFor()).isEqualTo(130);
    Host.eventually()
        .until(
            () ->
                builders.stream().noneMatch(builder -> Host.isAlive(Long.toString(builder.pid()))));

    Shell race = run(RUN + " & " + RUN + " && wait $!");
    assertThat(race.succeeded()).isEqualTo("42\n42");
    assertThat(race.stderr())
        .doesNotContain("kernel ...")
        .containsOnlyOnce("base template: done")
        .containsOnlyOnce("snapshot: done");

    assertThat(run(RUN).stderr()).hasLineCount(1);
    Shell changed = run("echo >>checkout/src/main/c/main.c; checkout/portfire setup");
    changed.succeeded();
    assertThat(changed.stderr())
        .contains("building the helper", "confined by seccomp")
        .doesNotContain("the daemon", "template", "kernel ...", "snapshot", "namespaces");

    Shell refreshed = run("rm -r .cache/portfire/base-*; touch checkout/rootfs/debian.sh; " + RUN);
    assertThat(refreshed.succeeded()).isEqualTo("42");
    assertThat(refreshed.stderr()).contains("base template: done");
    assertThat(
            run("cd .cache/portfire; cmp base-*/root.erofs $(cat checkouts/*)/root.erofs").status())
        .isZero();
  }
}

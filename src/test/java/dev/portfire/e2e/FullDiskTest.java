package dev.portfire.e2e;

import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Ids;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A home that really runs out of space. Mounting it takes root. */
@Tag("lab")
class FullDiskTest {
  @Test
  void nothingIsLostAndTheServiceComesBack() throws IOException {
    var server = new Server(Server.Rights.ROOT, "home");
    // Unlike a disk, tmpfs needs room even to read a hole that is mapped. So only the
    // default size is copied, whatever others the shared daemon has made by now.
    Host.sh(
        "mount -t tmpfs -o size=1500m tmpfs %1$s; cd %2$s; cp -a --parents --sparse=never snapshots/*-368-1 %1$s"
            .formatted(server.home, Server.shared().home));
    try {
      Api api = server.set("CAPACITY_FREE_DISK_MIB", "0").start().awaitReady().api;
      String waiting = api.occupy();
      try (Api.Events run =
          api.stream(python("print(input())").with("stdin_open", true).with("store", true))) {
        Host.sh(
            "cd "
                + server.home
                + "; fallocate -l $(df -B1 --output=avail . | tail -n 1) filler; cat /dev/zero"
                + " >>filler 2>/dev/null || true");
        Api.problem(
            Api.send(
                api.posting(
                    python("").with("store", true).with("stdin_base64", Ids.randomBytes(8 << 20)))),
            503,
            "storage_unavailable");
        api.writeStdin(run.id(), "whole", true);
        assertThat(new Result(run.last()).exited(0).stdout()).isEqualTo("whole\n");
        api.writeStdin(waiting, "kept", true);
        Host.eventually().until(() -> api.count("running") == 0 && !server.isReady());

        Host.sh("rm " + server.home + "/filler");
        Host.eventually().until(server::isReady);
        assertThat(Stream.of(run.id(), waiting).map(id -> api.await(id).stdout()))
            .containsExactly("whole\n", "kept\n");
      }
      assertThat(api.output(python("print(1)"))).isEqualTo("1\n");
      assertThat(server.portfire("audit verify").succeeded()).startsWith("intact");
    } finally {
      server.stop("TERM");
      Host.sh("umount -l " + server.home);
      server.close();
    }
  }
}

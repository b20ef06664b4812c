package dev.portfire.e2e;

import static org.assertj.core.api.Assertions.assertThat;

import dev.portfire.model.Ids;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Volumes, and the encryption of all that is at rest. */
@Tag("vm")
@Tag("forwarded")
class VolumesTest extends Sandboxed {
  private static final String WRITING = "'volumes': [{'name': 'data', 'path': '/data'}]";
  private static final String READING =
      "'volumes': [{'name': 'data', 'path': '/mnt/in', 'read_only': true}]";

  private final String locker =
      server.home
          + "/lockers/"
          + client.ask("POST /v1/volumes", "{'name': 'Data', 'size_mib': 64}").get("id").asText();

  private void isBusyFor(String mount) {
    Api.problem(client.call("POST /v1/sandboxes", Box.request(mount)), 409, "volume_busy");
  }

  @Test
  void oneWriterOrManyReaders() {
    Box writer = box(WRITING);
    writer.write("/data/note", "kept");
    assertThat(writer.exec("head -c 70M /dev/zero >/data/large; rm /data/large", "").stderr())
        .contains("No space left");
    isBusyFor(WRITING);
    isBusyFor(READING);
    Api.problem(writer.call("POST /fork", ""), 409, "volume_busy");
    Api.problem(client.call("DELETE /v1/volumes/data", ""), 409, "volume_busy");
    Api.problem(
        api.newClient("").call("POST /v1/sandboxes", Box.request(READING)), 404, "not_found");
    writer.ask("POST /reset", "");
    writer.sh("echo ' twice' >>/data/note");
    writer.ask("DELETE", "");

    grant(", 'root': true");
    Box reader = box(READING + ", 'root': true");
    Box copy = reader.fork(1).getFirst();
    assertThat(client.get("/v1/volumes/data").get("readers")).hasSize(2);
    isBusyFor(WRITING);
    String before = Host.sh("cksum " + locker + "/volume");
    Api.problem(reader.write("/mnt/in/note", ""), 403, "permission_denied");
    reader
        .exec(
            "blockdev --setrw /dev/vde; dd if=/dev/zero of=/dev/vde bs=4k count=9 oflag=direct",
            "'user': 'root'")
        .exited(1);
    assertThat(Host.sh("cksum " + locker + "/volume")).isEqualTo(before);
    assertThat(copy.read("/mnt/in/note")).isEqualTo("kept twice\n");

    api.halt(tenant);
    client.ask("DELETE /v1/volumes/data", "");
    Api.problem(client.call("GET /v1/volumes/data", ""), 404, "not_found");
  }

  @Test
  @Tag("direct")
  void deletingOneOverwritesItsKey() {
    // A second name for the key's file shows what becomes of its bytes.
    Host.sh("ln " + locker + "/key " + server.directory + "/" + mark);
    client.ask("DELETE /v1/volumes/data", "");
    assertThat(Host.sh("test ! -e " + locker + "; tr -d '\\0' <" + server.directory + "/" + mark))
        .isEmpty();
  }

  @Test
  @Tag("direct")
  void nothingAtRestIsInTheClearAndTheKeyCanBeRotated() {
    String word = Ids.next();
    Box box = box(WRITING + ", 'env': {'WORD': '" + word + "'}");
    box.sh("yes $WORD | head -c 100000 | tee /data/note note >/dev/null; sync");
    int pid = box.remember(word);
    String search =
        "cd "
            + server.home
            + "; grep -rlaF --devices=skip --exclude-dir=snapshots --exclude-dir=images"
            + " --exclude-dir=jails --exclude=[wr][123] --exclude=disk "
            + word
            + " . /dev/shm/portfire-* || true; grep -laF "
            + word
            + " /dev/null lockers/*/disk || true";
    assertThat(
            Host.sh(
                "head -c 300M "
                    + server.home
                    + "/vms/"
                    + server.keptVms().getFirst().id()
                    + ".*/disk | grep -caF "
                    + word))
        .as("the search would find it")
        .isNotEqualTo("0");
    box.ask("POST /snapshots", "");
    box.pause();
    assertThat(Host.sh(search)).isEmpty();

    String keys = "cat " + server.home + "/storage.keys";
    String old = Host.sh(keys);
    Api.problem(client.call("POST /v1/storage/rotate", ""), 403, "forbidden");
    assertThat(api.ask("POST /v1/storage/rotate", "").get("rewrapped").asInt())
        .isGreaterThanOrEqualTo(4);
    assertThat(Host.sh(keys)).hasSize(64).isNotEqualTo(old);
    box.resume();
    assertThat(List.of(box.recall(pid), box.sh("cmp note /data/note; echo $WORD | tee /data/more")))
        .containsOnly(word);
  }
}

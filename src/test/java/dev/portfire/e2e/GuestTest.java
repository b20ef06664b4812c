package dev.portfire.e2e;

import static dev.portfire.e2e.Api.bash;
import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("vm")
@Tag("level")
class GuestTest extends SharedServer {
  @Test
  void theProgramIsUnprivileged() {
    assertThat(
            api.output(
                python(
                    "import ctypes; print(open('/proc/self/status').read(),"
                        + " 'NoNewPrivs is', ctypes.CDLL(None).prctl(39, 0, 0, 0, 0))")))
        .contains(
            "Uid:\t1000\t1000\t1000\t1000",
            "Gid:\t1000\t1000\t1000\t1000",
            "NoNewPrivs is 1",
            "CapEff:\t0000000000000000",
            "CapPrm:\t0000000000000000");
  }

  /** The agent may report an exit before the kernel has finished it. */
  @Test
  void theExitCodeIsTheProgramsOwnHoweverItLeaves() {
    for (String leaving :
        List.of(
            "held = bytearray(30 << 20); os._exit(7)",
            "ctypes.CDLL(None).syscall(60, 7)",
            "open('/proc/self/comm', 'w').write(') R 4 4 4 4 4 4'); os._exit(7)",
            "threading.Timer(0.2, os._exit, [7]).start(); ctypes.CDLL(None).syscall(60, 3)",
            "os.fork() or os._exit(3); os.wait(); os._exit(7)",
            "os.fork() or time.sleep(999); os._exit(7)")) {
      Result result =
          api.run(python("import ctypes, os, threading, time; print(1, flush=True); " + leaving));
      assertThat(result.exited(7).stdout()).as(leaving).isEqualTo("1\n");
    }
  }

  @Test
  void theRootIsReadOnly() {
    assertThat(
            api.output(
                python(
                    """
                    import errno
                    for path in '/x', '/usr/lib/x', '/dev/vda', '/dev/mem', '/proc/sys/kernel/hostname':
                        try: open(path, 'w')
                        except OSError as e: print(errno.errorcode[e.errno])
                    """)))
        // gVisor looks at the permissions first.
        .isEqualTo((Host.IS_GVISOR ? "EACCES\n" : "EROFS\n").repeat(2) + "EACCES\n".repeat(3));
  }

  @Test
  void thereIsNoNetworkCard() {
    assertThat(
            api.output(
                python(
                    "import socket; print([name for _, name in socket.if_nameindex()],"
                        + " len(open('/proc/net/route').readlines()))")))
        .isEqualTo("['lo'] 1\n");
  }

  @Test
  void nothingOfTheHostShows() {
    String seen =
        api.output(
            bash("env; ls -a / /home /var/tmp /tmp; ps -eo args; cat /proc/mounts /proc/cmdline"));
    assertThat(seen)
        .contains("main.sh", Host.IS_VM ? "erofs" : "/.portfire/agent")
        .doesNotContain("hunter2", "PORTFIRE", "portfire-test", "java", "python", api.key())
        .doesNotContain(Host.sh("cat /proc/cmdline"));
  }

  @Test
  void theAgentsChannelIsOutOfReach() {
    assertThat(
            api.output(
                python(
                    """
                    import glob, os
                    print(sorted(os.listdir('/proc/self/fd')))
                    # gVisor lists any process's descriptors, but opens no socket by them.
                    places = ['/proc/1/mem', '/.portfire/io', '/proc/1/root/.portfire/io'] + ['/proc/1/fd'] * %d
                    print([path for path in glob.glob('/dev/vport*') + places if os.access(path, os.R_OK)])
                    """
                        .formatted(Host.IS_GVISOR ? 0 : 1))))
        .isEqualTo("['0', '1', '2', '3']\n[]\n");
  }

  @Test
  void itIsAnOrdinaryLinux() {
    assertThat(
            api.output(
                bash(
                    """
                    hostname; whoami; echo ~; pwd; locale charmap; x=é; echo ${#x}
                    echo a >/dev/stdout; cat <(echo b) /dev/null; head -c 3 /dev/urandom | wc -c; getent hosts portfire >/dev/null && echo c | awk '{print}'
                    """)))
        .isEqualTo("portfire\nuser\n/home/user\n/home/user\nUTF-8\n1\na\nb\n3\nc\n");
  }

  @Test
  void theStandardLibraryIsWhole() {
    assertThat(
            api.output(
                python(
                    "import ssl, sqlite3, lzma, bz2, zoneinfo, os; os.openpty();"
                        + " print(zoneinfo.ZoneInfo('Asia/Tokyo'))")))
        .isEqualTo("Asia/Tokyo\n");
  }

  @Test
  void multiprocessingHasSharedMemory() {
    assertThat(
            api.output(
                python(
                    "import multiprocessing; print(multiprocessing.Pool(2).map(abs, [-1, -2]))")))
        .isEqualTo("[1, 2]\n");
  }

  @Test
  void theLoopbackWorks() {
    assertThat(
            api.output(
                python(
                    """
                    import socket
                    server = socket.create_server(('127.0.0.1', 0))
                    socket.create_connection(server.getsockname()).sendall(b'hi')
                    print(server.accept()[0].recv(2))
                    """)))
        .isEqualTo("b'hi'\n");
  }

  @Test
  void clonesDrawDifferentNumbers() {
    List<String> draws =
        IntStream.range(0, 20)
            .mapToObj(
                _ ->
                    api.output(
                        python(
                            "import os, random; print(random.random());"
                                + " print(os.urandom(8).hex())")))
            .flatMap(String::lines)
            .toList();
    assertThat(draws).hasSize(40).doesNotHaveDuplicates();
  }

  @Test
  void noRunSeesAnother() {
    for (int run = 0; run < 4; run++) {
      assertThat(
              api.output(
                  python(
                      """
                      import os
                      for directory in '.', '/tmp', '/var/tmp', '/dev/shm':
                          print(*os.listdir(directory))
                          open(directory + '/mark', 'w').close()
                      """)))
          .isEqualTo("main.py\n\n\n\n");
    }
  }
}

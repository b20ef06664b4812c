package dev.portfire.e2e;

import static dev.portfire.e2e.Api.bash;
import static dev.portfire.e2e.Api.python;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("vm")
@Tag("level")
class LimitsTest extends SharedServer {
  private static final String SPIN = "while True: pass";

  /** Under gVisor, Python alone takes up to 21 MiB. */
  private static final long ROOM = Host.IS_GVISOR ? 3 : 1;

  @Test
  void theDeadlineCannotBeIgnored() {
    Result result =
        api.run(
                python("import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)\n" + SPIN)
                    .limit("timeout_ms", 1500))
            .ended("timed_out")
            .hit("timeout_ms");
    assertThat(result.usage("wall_ms")).isGreaterThanOrEqualTo(1500);
    assertThat(result.text("signal")).as("the guest itself killed it").isEqualTo("9");
  }

  @Test
  void aStoppedProgramTimesOut() {
    api.run(python("import os, signal; os.kill(0, signal.SIGSTOP)").limit("timeout_ms", 1000))
        .ended("timed_out")
        .hit("timeout_ms");
  }

  @Test
  void sleepingTakesNoCpuTime() {
    // Emulated twice over, Python's exit alone can take 500 ms.
    int scale = Host.IS_LAB ? 5 : 1;
    Api.Request sleeper = python("import time; time.sleep(2 * " + scale + ")");
    Result result = api.run(sleeper.limit("cpu_ms", 500L * scale)).exited(0).hit();
    assertThat(result.usage("wall_ms")).isGreaterThanOrEqualTo(2000);
  }

  @Test
  void spinningDoes() {
    assertThat(
            api.run(python(SPIN).limit("cpu_ms", 500))
                .ended("timed_out")
                .hit("cpu_ms")
                .usage("cpu_ms"))
        .isGreaterThanOrEqualTo(500);
  }

  @Test
  void cpuTimeCountsOrphans() {
    api.run(
            python(
                    "import os, time\n"
                        + "if os.fork() == 0:\n"
                        + "  os.setsid()\n"
                        + "  if os.fork(): os._exit(0)\n"
                        + "  "
                        + SPIN
                        + "\ntime.sleep(9999)")
                .limit("cpu_ms", 1000))
        .ended("timed_out")
        .hit("cpu_ms");
  }

  /** An upper bound on a share: a slow host can only lower it. */
  @ParameterizedTest
  @ValueSource(ints = {10, 50})
  void aSpinnerIsHeldToItsShare(int percent) {
    Result result =
        api.run(
                python("import os; os.fork()\n" + SPIN)
                    .limit("cpu_percent", percent)
                    .limit("timeout_ms", 6000))
            .ended("timed_out")
            .hit("timeout_ms");
    assertThat(100.0 * result.usage("cpu_ms") / result.usage("wall_ms"))
        .isBetween(percent * 0.2, percent * 1.2 + 3);
  }

  @Test
  @Tag("vm-only")
  void moreThanACoreAddsVcpus() {
    assertThat(
            api.output(
                python(
                        "import os; print(os.cpu_count(), open('/sys/fs/cgroup' +"
                            + " open('/proc/self/cgroup').read()[3:-1] + '/cpu.max').read())")
                    .limit("cpu_percent", 150)))
        .startsWith("2 300000 200000");
  }

  @Test
  void aMemoryHog() {
    Result result =
        api.run(python("x = b'x' * (1 << 30)")).ended("out_of_memory").hit("memory_mib");
    assertThat(result.usage("peak_memory_bytes")).isBetween(250L << 20, 257L << 20);
  }

  @Test
  void theWholeLimitCanBeUsed() {
    api.run(python("x = b'x' * (240 << 20)").limit("cpu_percent", 100)).exited(0).hit();
  }

  @Test
  void aLargerLimitGetsALargerVm() {
    Result result =
        api.run(python("x = b'x' * (490 << 20)").limit("memory_mib", 512).limit("cpu_percent", 100))
            .exited(0)
            .hit();
    assertThat(result.text("start")).isEqualTo(Host.IS_VM ? "restored" : "booted");
  }

  @Test
  void aSmallLimitIsExact() {
    api.run(python("x = b'x' * (40 << 20)").limit("memory_mib", 32)).ended("out_of_memory");
    api.run(python("print(1)").limit("memory_mib", 16 * ROOM)).exited(0).hit();
  }

  @Test
  void aParentMaySurviveItsChildsHunger() {
    String child =
        "import os\nif os.fork() == 0: b'x' * (1 << 30)\nprint(os.wait()[1], flush=True)\n";
    assertThat(
            api.run(python(child).limit("memory_mib", 32 * ROOM))
                .exited(0)
                .hit("memory_mib")
                .stdout())
        .isEqualTo("9\n");
    api.run(python(child + "os.kill(os.getpid(), 9)").limit("memory_mib", 32 * ROOM))
        // A container may not read the kernel's log, which names the victim.
        .ended(Host.IS_CONTAINER ? "out_of_memory" : "signalled")
        .hit("memory_mib");
  }

  @Test
  void filesCountAsMemory() {
    api.run(
            python("f = open('/tmp/x', 'wb', 0)\nfor _ in range(45): f.write(b'x' * (1 << 20))")
                .limit("memory_mib", 32))
        .ended("out_of_memory")
        .hit("memory_mib");
    api.run(python("print(1)").file("big", "x".repeat(20 << 20)).limit("memory_mib", 16))
        .ended("out_of_memory")
        .hit("memory_mib");
  }

  @Test
  void scratchSpaceRunsOut() {
    Result result =
        api.run(
                python(
                    "with open('/tmp/x', 'wb') as f:\n"
                        + "  for _ in range(200): f.write(b'x' * (1 << 20))"))
            .exited(1)
            .hit("tmp_mib");
    assertThat(result.stderr()).contains("[Errno 28] No space left on device");
  }

  @Test
  void scratchSpaceIsSharedAndAHitIsRememberedAfterCleaningUp() {
    Result result =
        api.run(
                bash("for f in /tmp/a /dev/shm/b c; do head -c 2M /dev/zero >$f 2>/dev/null; echo"
                        + " $?; done; rm /tmp/a /dev/shm/b c")
                    .limit("tmp_mib", 5))
            .exited(0)
            .hit("tmp_mib");
    assertThat(result.stdout()).isEqualTo("0\n0\n1\n");
  }

  @Test
  void processesAreCountedExactly() {
    Result result =
        api.run(
                python(
                        """
                        import os, time
                        count = 1
                        try:
                            while os.fork(): count += 1
                            time.sleep(999)
                        except BlockingIOError:
                            print(count)
                        """)
                    .limit("processes", 10))
            .exited(0)
            .hit("processes");
    assertThat(result.stdout()).isEqualTo("10\n");
  }

  @Test
  void aForkBomb() {
    Result result =
        api.run(
            bash("f() { f | f & }; f 2>/dev/null; exec sleep 999")
                .limit("processes", 32)
                .limit("timeout_ms", Host.IS_LAB ? 40_000 : 8000));
    result.ended("timed_out").hit("timeout_ms", "processes");
    assertThat(api.output(python("print(1)"))).isEqualTo("1\n");
  }

  @Test
  void aProgramFindsNoCgroupToWrite() {
    assertThat(
            api.output(
                bash(
                    """
                    mounts=$(awk '$3 ~ /^cgroup/ {print $2}' /proc/mounts)
                    test -n "$mounts" && echo looked
                    find $mounts -writable 2>/dev/null
                    kill -STOP 1 2>/dev/null || echo refused
                    """)))
        .isEqualTo("looked\nrefused\n");
  }

  @Test
  @Tag("vm-only")
  void aProgramCannotRaiseItsLimits() {
    assertThat(
            api.output(
                bash(
                    """
                    group=/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)
                    for file in $group/{memory.max,pids.max,cpu.max} /sys/fs/cgroup/cgroup.procs; do
                      [ -f $file ] && ! (echo $$ >$file) 2>/dev/null && echo refused
                    done
                    kill -STOP 1 2>/dev/null || echo refused
                    """)))
        .isEqualTo("refused\n".repeat(5));
  }
}

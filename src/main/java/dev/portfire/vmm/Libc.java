package dev.portfire.vmm;

import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicBoolean;

/** The few Linux calls that the JDK lacks. Java reaches their descriptors by path. */
public final class Libc {
  private static final int SYS_WRITE = 1;
  private static final int SYS_OPEN = 2;
  private static final int SYS_CLOSE = 3;
  private static final int SYS_SOCKET = 41;
  private static final int SYS_CONNECT = 42;
  private static final int SYS_FCNTL = 72;
  private static final int SYS_MEMFD_CREATE = 319;
  private static final int O_NOFOLLOW_CLOEXEC_PATH = 0x20000 | 0x80000 | 0x200000;
  private static final int MFD_CLOEXEC_ALLOW_SEALING = 3;
  private static final int F_ADD_SEALS = 1033;
  private static final int SEAL_SEALS_SHRINK_GROW_WRITE = 15;
  private static final int AF_UNIX = 1;
  private static final int SOCK_DGRAM_NONBLOCK_CLOEXEC = 2 | 0x800 | 0x80000;
  private static final int ENOENT = 2;

  private static final MemoryLayout CALL_STATE = Linker.Option.captureStateLayout();
  private static final long ERRNO =
      CALL_STATE.byteOffset(MemoryLayout.PathElement.groupElement("errno"));
  private static final MethodHandle SYSCALL =
      Linker.nativeLinker()
          .downcallHandle(
              Linker.nativeLinker().defaultLookup().findOrThrow("syscall"),
              FunctionDescriptor.of(
                  ValueLayout.JAVA_LONG,
                  ValueLayout.JAVA_LONG,
                  ValueLayout.JAVA_LONG,
                  ValueLayout.JAVA_LONG,
                  ValueLayout.JAVA_LONG),
              Linker.Option.firstVariadicArg(1),
              Linker.Option.captureCallState("errno"));

  private Libc() {}

  /**
   * Takes hold of whatever is at the path, without opening it or following a final link. The
   * descriptor's own path is short enough for a socket address, and a VMM can't redirect it.
   */
  static Descriptor pin(Path path) throws IOException {
    return named(SYS_OPEN, path.toString(), O_NOFOLLOW_CLOEXEC_PATH);
  }

  static Descriptor memoryFile(String name) throws IOException {
    return named(SYS_MEMFD_CREATE, name, MFD_CLOEXEC_ALLOW_SEALING);
  }

  /** To a Unix socket. An address that begins with @ is abstract. */
  public static void sendDatagram(String address, String message) throws IOException {
    try (Arena arena = Arena.ofConfined();
        var socket =
            new Descriptor(syscall(address, SYS_SOCKET, AF_UNIX, SOCK_DGRAM_NONBLOCK_CLOEXEC, 0))) {
      MemorySegment name =
          arena.allocateFrom("\1\0" + address.replaceFirst("^@", "\0")); // AF_UNIX first
      MemorySegment text = arena.allocateFrom(message);
      syscall(address, SYS_CONNECT, socket.number, name.address(), name.byteSize() - 1);
      syscall(address, SYS_WRITE, socket.number, text.address(), text.byteSize() - 1);
    }
  }

  private static Descriptor named(int call, String name, int flags) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      return new Descriptor(syscall(name, call, arena.allocateFrom(name).address(), flags, 0));
    }
  }

  private static long syscall(String object, long call, long first, long second, long third)
      throws IOException {
    long result;
    int errno;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment state = arena.allocate(CALL_STATE);
      result = (long) SYSCALL.invokeExact(state, call, first, second, third);
      errno = state.get(ValueLayout.JAVA_INT, ERRNO);
    } catch (Throwable e) {
      throw new IllegalStateException("cannot call libc", e);
    }
    if (result < 0) {
      throw errno == ENOENT
          ? new NoSuchFileException(object)
          : new IOException(
              "%s: system call %d failed with errno %d".formatted(object, call, errno));
    }
    return result;
  }

  /** An open descriptor. */
  static final class Descriptor implements Closeable {
    private final long number;
    private final AtomicBoolean closed = new AtomicBoolean();

    private Descriptor(long number) {
      this.number = number;
    }

    Path path() {
      return Path.of("/proc/self/fd/" + number);
    }

    /** The path for other processes of this user. */
    Path sharedPath() {
      return Path.of("/proc/" + ProcessHandle.current().pid() + "/fd/" + number);
    }

    /** From here on nobody can change this memory file, however they open it. */
    void seal() throws IOException {
      syscall("a memory file", SYS_FCNTL, number, F_ADD_SEALS, SEAL_SEALS_SHRINK_GROW_WRITE);
    }

    @Override
    public void close() throws IOException {
      if (!closed.getAndSet(true)) {
        syscall("a descriptor", SYS_CLOSE, number, 0, 0);
      }
    }
  }
}

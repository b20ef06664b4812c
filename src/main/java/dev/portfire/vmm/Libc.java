package dev.portfire.vmm;

import dev.portfire.model.Undo;
import java.io.Closeable;
import java.io.EOFException;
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
  private static final int SYS_READ = 0;
  private static final int SYS_WRITE = 1;
  private static final int SYS_OPEN = 2;
  private static final int SYS_CLOSE = 3;
  private static final int SYS_LSEEK = 8;
  private static final int SYS_IOCTL = 16;
  private static final int SYS_SOCKET = 41;
  private static final int SYS_CONNECT = 42;
  private static final int SYS_SENDMSG = 46;
  private static final int SYS_FCNTL = 72;
  private static final int SYS_MEMFD_CREATE = 319;
  private static final int O_NOFOLLOW_CLOEXEC_PATH = 0x20000 | 0x80000 | 0x200000;
  private static final int MFD_CLOEXEC_ALLOW_SEALING = 3;
  private static final int F_ADD_SEALS = 1033;
  private static final int SEAL_SEALS_SHRINK_GROW_WRITE = 15;
  private static final int AF_UNIX = 1;
  private static final int SOCK_DGRAM_NONBLOCK_CLOEXEC = 2 | 0x800 | 0x80000;
  private static final int SOCK_STREAM_NONBLOCK_CLOEXEC = 1 | 0x800 | 0x80000;
  private static final int O_NOFOLLOW_CLOEXEC = 0x20000 | 0x80000;
  private static final int MSG_NOSIGNAL = 0x4000;
  private static final int SEEK_DATA = 3;
  private static final int SEEK_HOLE = 4;
  private static final int ENOENT = 2;
  private static final int ENXIO = 6;
  private static final int EAGAIN = 11;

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

  static Descriptor openToRead(Path path) throws IOException {
    return named(SYS_OPEN, path.toString(), O_NOFOLLOW_CLOEXEC);
  }

  /** To a Unix socket. Nothing on the result blocks. */
  static Descriptor connect(Path path) throws IOException {
    try (Arena arena = Arena.ofConfined();
        var undo = new Undo();
        Descriptor pinned = pin(path)) {
      var socket =
          undo.own(
              new Descriptor(
                  syscall("a socket", SYS_SOCKET, AF_UNIX, SOCK_STREAM_NONBLOCK_CLOEXEC, 0)));
      MemorySegment name = arena.allocateFrom("\1\0" + pinned.path());
      syscall(path.toString(), SYS_CONNECT, socket.number, name.address(), name.byteSize());
      return undo.keep(socket);
    }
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

  /** An ioctl. Returns its argument as the kernel left it. */
  public static byte[] control(int descriptor, int request, byte[] argument) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment data = arena.allocateFrom(ValueLayout.JAVA_BYTE, argument);
      syscall("a device", SYS_IOCTL, descriptor, request, data.address());
      return data.toArray(ValueLayout.JAVA_BYTE);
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
    boolean nothingThere =
        (call == SYS_LSEEK && errno == ENXIO) || (call == SYS_READ && errno == EAGAIN);
    if (result < 0 && !nothingThere) {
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

    /** Negative if there is none from there on. */
    long nextData(long from) throws IOException {
      return syscall("a file", SYS_LSEEK, number, from, SEEK_DATA);
    }

    long nextHole(long from) throws IOException {
      return syscall("a file", SYS_LSEEK, number, from, SEEK_HOLE);
    }

    /** A short text, and a descriptor with it. */
    void send(String text, Descriptor passed) throws IOException {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment data = arena.allocateFrom(text);
        MemorySegment vector =
            arena.allocateFrom(ValueLayout.JAVA_LONG, data.address(), data.byteSize() - 1);
        // A cmsghdr of 20 bytes, for SOL_SOCKET and SCM_RIGHTS.
        MemorySegment rights =
            arena.allocateFrom(ValueLayout.JAVA_LONG, 20, 1L << 32 | 1, passed.number);
        MemorySegment message =
            arena.allocateFrom(
                ValueLayout.JAVA_LONG,
                0,
                0,
                vector.address(),
                1,
                rights.address(),
                rights.byteSize(),
                0);
        syscall("a socket", SYS_SENDMSG, number, message.address(), MSG_NOSIGNAL);
      }
    }

    /** What has come so far. */
    String receive() throws IOException {
      try (Arena arena = Arena.ofConfined()) {
        MemorySegment data = arena.allocate(4096);
        if (syscall("a socket", SYS_READ, number, data.address(), data.byteSize() - 1) == 0) {
          throw new EOFException("the connection was closed");
        }
        return data.getString(0);
      }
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

"""Parks a real `python3 main.py` at the end of its start-up, just before it opens main.py.

Python imports this module through PYTHONPATH. It removes every sign of itself, says that it is
ready, and blocks. The host then sends the arguments, extra variables and source on descriptor 3,
and CPython's own main runs the file. So no frame of ours is on the program's stack, and nothing
about running a script is imitated.
"""

# Only the C half of ctypes: the Python half would load modules that a fresh start does not have.
import _ctypes
import _signal  # type: ignore[import-not-found]
import os
import sys

from quickexit import QuickExit, has_finalizer, kinds_of

CONTROL_FD = 3
READY = b"\0"
REHEARSE = b"r"
REHEARSAL = b"0\x000\0print(6 * 7, 'a')\n"
MOST_BLOCKS_SEARCHED = 500_000
PR_SET_MM, PR_SET_MM_MAP = 35, 14

path_hooks = sys.path_hooks


def call_libc(name: str, *arguments: int | bytes) -> None:
    function = _ctypes.dlsym(_ctypes.dlopen(None), name)  # type: ignore[arg-type]
    if _ctypes.call_function(function, arguments) < 0:  # type: ignore[attr-defined]
        raise OSError(f"{name} failed")


def try_libc(name: str, *arguments: int | bytes) -> None:
    """For what a program can do without, and gVisor lacks."""
    try:
        call_libc(name, *arguments)
    except OSError:
        pass


def pack(words: list[int]) -> bytes:
    return b"".join(word.to_bytes(8, sys.byteorder) for word in words)


def read_all(fd: int) -> bytes:
    parts = []
    while part := os.read(fd, 65536):
        parts.append(part)
    os.close(fd)
    return b"".join(parts)


def writable_regions() -> list[tuple[int, int, bytes]]:
    regions = []
    for line in read_all(os.open("/proc/self/maps", os.O_RDONLY)).splitlines():
        span, permissions, *_, name = line.split()
        start, _dash, end = span.partition(b"-")
        if permissions == b"rw-p":
            regions.append((int(start, 16), int(end, 16), name))
    return regions


def pin(strings: list[bytes]) -> tuple[int, int]:
    """The address range of a copy of these C strings that is never freed."""
    block = b"".join(string + b"\0" for string in strings)
    _ctypes.Py_INCREF(block)
    start = id(block) + b"".__sizeof__() - 1
    return start, start + len(block)


def publish_command_line() -> None:
    """Makes /proc/self/cmdline and /proc/self/environ agree with the interpreter."""
    arguments = pin([os.fsencode(argument) for argument in sys.orig_argv])
    variables = pin([name + b"=" + value for name, value in os.environb.items()])
    stat = read_all(os.open("/proc/self/stat", os.O_RDONLY)).rpartition(b")")[2].split()
    code_data_and_heap, stack = [*stat[23:25], *stat[42:45]], stat[25]
    heap_end = max(end for _, end, name in writable_regions() if name == b"[heap]")
    same_auxv_and_executable = [0, 0xFFFFFFFF << 32]
    layout = pack(
        [*map(int, code_data_and_heap), heap_end, int(stack), *arguments, *variables]
        + same_auxv_and_executable
    )
    try_libc("prctl", PR_SET_MM, PR_SET_MM_MAP, layout, len(layout), 0)


def vanish() -> list[str]:
    """Returns the names of the modules to import ahead."""
    sys.path_hooks = path_hooks
    directory = os.environ.pop("PYTHONPATH")
    sys.path.remove(directory)
    del sys.path_importer_cache[directory]
    del sys.modules["_ctypes"], sys.modules["quickexit"]
    preload = read_all(os.open(os.path.join(directory, "preload"), os.O_RDONLY))
    for parent, _, names in os.walk(directory, topdown=False):
        for name in names:
            os.unlink(os.path.join(parent, name))
        os.rmdir(parent)
    publish_command_line()
    return preload.decode().split()


def import_quietly(names: list[str]) -> None:
    """A notice about a slow first import would reach the stderr of every run."""
    stderr, nothing = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nothing, 2)
    try:
        for name in names:
            __import__(name)
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nothing)


def import_ahead(names: list[str]) -> None:
    """Imports them, and spares the program's exit the work of taking them apart again."""
    import atexit
    import gc
    import io

    def has_finalizers() -> bool:
        """Among the objects that were made since the last freeze."""
        objects = gc.get_objects()
        kinds = {id(kind) for kind in kinds_of(objects) if has_finalizer(kind)}
        kinds -= {id(io.BytesIO), id(io.StringIO)}
        return bool(kinds) and any(
            id(type(each)) in kinds and not (type(each).__module__ == "_io" and each.closed)
            for each in objects
        )

    def leave() -> None:
        """Only if nothing waits for the exit, as a file that is not flushed does."""
        try:
            if sys.getallocatedblocks() < most_blocks and not has_finalizers():
                _ctypes.Py_INCREF([sys.modules.pop(name, None) for name in imported])
                return
        except Exception:  # noqa: BLE001, S110 - the program's own classes may raise anything
            pass
        gc.unfreeze()

    started = set(sys.modules)
    imported: set[str] = set()
    most_blocks = 0
    atexit.register(leave)  # first, so that it runs last
    gc.freeze()
    import_quietly(names)
    imported = sys.modules.keys() - started
    gc.collect()
    if not has_finalizers():
        most_blocks = sys.getallocatedblocks() + MOST_BLOCKS_SEARCHED
    gc.freeze()


def reseed() -> None:
    """What was imported ahead has seeded its generators, the same for every clone."""
    if ssl := sys.modules.get("_ssl"):
        ssl.RAND_add(os.urandom(64), 64)
    for name in ("random", "numpy.random"):
        if module := sys.modules.get(name):
            module.seed()


def rehearse() -> bool:
    """Lets a copy of this process run a program, so that the VM has been that way before.

    Returns true in the copy. The kernel reaps it, so its time is not counted as our children's.
    """
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)
    is_taken = os.path.lexists(sys.argv[0])  # by a file of the image's, which must stay
    if os.fork() == 0:
        if is_taken:
            print(6 * 7, "a", flush=True)
            os._exit(0)
        return True
    try:
        os.wait()
    except ChildProcessError:
        pass
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    if not is_taken:
        os.unlink(sys.argv[0])
    # Forking left our pages write-protected. Copying each onto itself takes those faults now.
    spans = [(start, end - start) for start, end, _ in writable_regions()]
    vectors = pack([word for span in spans for word in span])
    try_libc("process_vm_readv", os.getpid(), vectors, len(spans), vectors, len(spans), 0)
    return False


def wake(message: bytes, quick_exit: "QuickExit | None") -> None:
    """The message: two counts, that many arguments and variables, each ended by NUL; the source."""
    argument_count, variable_count, rest = message.split(b"\0", 2)
    count = int(argument_count)
    *strings, source = rest.split(b"\0", count + int(variable_count))
    if strings:
        arguments = [os.fsdecode(argument) for argument in strings[:count]]
        sys.argv += arguments
        sys.orig_argv += arguments
        for variable in strings[count:]:
            name, _, value = variable.partition(b"=")
            os.environb[name] = value
        publish_command_line()
    if quick_exit:
        quick_exit.offer(source)
    if os.access(sys.argv[0], os.F_OK, follow_symlinks=False):
        os.unlink(sys.argv[0])  # the image's own may be another user's, or a link
    fd = os.open(sys.argv[0], os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
    while source:
        source = source[os.write(fd, source) :]
    os.close(fd)


def wait_for_program() -> bytes:
    while True:
        os.write(1, READY)
        first = os.read(CONTROL_FD, 1)
        if first != REHEARSE:
            return first + read_all(CONTROL_FD)
        if rehearse():
            return REHEARSAL


def park(_script: str) -> None:
    """Python asks its path hooks whether the script is a package. None says that it is not."""
    try:
        preload = vanish()
        if preload:
            import_ahead(preload)
        quick_exit = None if preload else QuickExit()
        wake(wait_for_program(), quick_exit)
        if preload:
            reseed()
    except BaseException as error:  # noqa: BLE001 - Python would go on to a half-written file
        os.write(2, f"portfire: the parked interpreter failed: {error!r}\n".encode())
        os._exit(125)


sys.path_hooks = [park]  # type: ignore[list-item]

# What `site` expects when there is no such module.
raise ImportError(name="usercustomize")

"""Spares a parked Python the work of taking itself apart, where nothing could tell the difference.

That work is most of a short run. It is skipped only if the script has run to its end, its output
is flushed, and no object of its making has anything left to do. In any doubt, CPython goes on.
"""

import sys
from _weakref import CallableProxyType, ProxyType, ReferenceType
from os import __file__ as os_file
from os import _exit, listdir

# A copy, since a program may replace what is in the real one.
__builtins__ = dict(__builtins__)  # type: ignore[assignment, arg-type]

# How a script's end shows, and how the collector ages objects, is not promised between versions.
KNOWN_VERSION = (3, 13)

# With these a program would see our handler at work, or would miss a warning.
WATCHFUL = (b"atexit", b"audit", b"monitoring", b"settrace", b"setprofile", b"warn")
# With these it could remove the names by which its end is known.
MEDDLING = (b"__cached__", b"__dict__", b"globals", b"locals", b"vars")
# These watch for it, or let it steer the collector.
WATCHFUL_MODULES = frozenset({"atexit", "bdb", "gc", "profile", "trace"})
# C code may flush as it is freed, or rely on libc's exit. These modules do neither.
PLAIN_C = frozenset(
    {"_bisect", "_blake2", "_collections", "_contextvars", "_csv", "_datetime", "_decimal"}
    | {"_functools", "_hashlib", "_heapq", "_json", "_locale", "_opcode", "_operator", "_random"}
    | {"_sha2", "_sre", "_statistics", "_string", "_struct", "_typing", "array", "binascii"}
    | {"cmath", "errno", "itertools", "math", "unicodedata", "zlib"}
)
LIBRARY = os_file.rpartition("/")[0] + "/"
# The three streams, the control pipe, and the one that lists them.
USUAL_DESCRIPTORS = 5
UNCAUGHT = frozenset({"last_exc", "last_type", "last_value", "last_traceback"})


def kinds_of(objects: list[object]) -> list[type]:
    """A set would call the program's metaclasses."""
    kinds = list(map(type, objects))
    return list(dict(zip(map(id, kinds), kinds)).values())


def has_finalizer(kind: type) -> bool:
    """So would `hasattr`."""
    bases, names = vars(type)["__mro__"].__get__, vars(type)["__dict__"].__get__
    return any("__del__" in names(base) for base in bases(kind))


def is_plain_module(name: str) -> bool:
    module = sys.modules[name]
    file = vars(module).get("__file__", "") if type(module) is type(sys) else ""
    return name in PLAIN_C or (
        name.partition(".")[0] in sys.stdlib_module_names
        and name not in WATCHFUL_MODULES
        and file.startswith(LIBRARY)
        and file.endswith(".py")
    )


def has_work_left(objects: list[object]) -> bool:
    for kind in kinds_of(objects):
        if has_finalizer(kind) or kind is ProxyType or kind is CallableProxyType:
            return True
        if issubclass(kind, ReferenceType):
            callback = vars(ReferenceType)["__callback__"].__get__
            callbacks = (callback(each) for each in objects if type(each) is kind)
            # Abstract classes keep their caches with `_destroy`.
            if any(
                each is not None and (type(each) is not type(len) or each.__name__ != "_destroy")
                for each in callbacks
            ):
                return True
    return False


class QuickExit:
    """Make it when the start-up is over."""

    def __init__(self) -> None:
        self.modules = set(sys.modules)
        # An image's own start-up may have left a handler, or an open file.
        self.may_apply = (
            sys.version_info[:2] == KNOWN_VERSION
            and WATCHFUL_MODULES.isdisjoint(self.modules)
            and len(listdir("/proc/self/fd")) == USUAL_DESCRIPTORS
        )
        import atexit
        import gc

        for name in sys.modules.keys() - self.modules:
            del sys.modules[name]
        self.register = atexit.register
        self.tracked = gc.get_objects
        self.main = sys.modules["__main__"]
        self.loader = self.main.__loader__
        self.streams = (sys.stdout, sys.stderr)
        gc.collect()
        # Whole generations age together. While this is young, so is all that came after it.
        self.marker: list[None] = []

    def offer(self, source: bytes) -> None:
        """Handlers run last to first, so ours follows the program's own."""
        if self.may_apply and not any(map(source.__contains__, WATCHFUL + MEDDLING)):
            self.register(self.leave)

    def script_returned(self) -> bool:
        """CPython then deletes two of its names. After a SystemExit it does not."""
        names = vars(self.main)
        return (
            sys.modules.get("__main__") is self.main
            and "__file__" not in names
            and "__cached__" not in names
            and names.get("__loader__", self.loader) is not self.loader
            and UNCAUGHT.isdisjoint(vars(sys))
        )

    def is_plain(self) -> bool:
        if not all(map(is_plain_module, sys.modules.keys() - self.modules)):
            return False
        objects = self.tracked(0) + self.tracked(1)
        return id(self.marker) in map(id, objects) and not has_work_left(objects)

    def leave(self) -> None:
        try:
            stdout, stderr = self.streams
            same_streams = sys.stdout is stdout and sys.stderr is stderr
            if same_streams and self.script_returned() and self.is_plain():
                stdout.flush()
                stderr.flush()
                _exit(0)
        except Exception:  # noqa: BLE001, S110 - the program may have changed anything
            pass

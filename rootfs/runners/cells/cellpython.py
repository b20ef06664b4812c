"""A Python context. With modules as its arguments it loads them, and waits to become one."""

import ctypes
import importlib
import io
import os
import signal
import site
import sys
from contextlib import suppress

from cellwire import Cell, Wire

PR_SET_DUMPABLE, PR_SET_NO_NEW_PRIVS = 4, 38
MOST = 50_000
PLOTS = "module://matplotlib_inline.backend_inline"
FIRST_PLOT = "import matplotlib.pyplot as p; p.plot([1]); p.gcf().canvas.draw(); p.close()"


def prctl(option: int, value: int) -> None:
    if ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), *[ctypes.c_ulong(0)] * 3) < 0:
        raise OSError("prctl failed")


def installed() -> list[int]:
    """Changes when a package is installed or replaced."""
    places = [site.getusersitepackages(), *site.getsitepackages()]
    return [os.stat(place).st_mtime_ns if os.path.exists(place) else 0 for place in places]


def park(wire: Wire, modules: list[str]) -> None:
    # It is in every sandbox of its template, whose processes may be held to more than it is.
    prctl(PR_SET_DUMPABLE, 0)
    for name in modules:
        importlib.import_module(name)
    if "matplotlib.pyplot" in modules:
        exec(FIRST_PLOT, {})  # noqa: S102 - it finds the fonts, which takes seconds
    loaded = installed()
    os.write(wire.stdout, b"\0")
    sudo, directory, *variables = wire.read_greeting()
    if not sudo:
        prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_DUMPABLE, 1)
    os.chdir(directory)
    os.environb.update(variable.partition(b"=")[::2] for variable in variables)
    if installed() != loaded:
        os.dup2(wire.requests, 0)
        os.execv(sys.executable, [sys.executable, __file__])
    if ssl := sys.modules.get("_ssl"):
        ssl.RAND_add(os.urandom(64), 64)
    for name in ("random", "numpy.random"):
        if module := sys.modules.get(name):
            module.seed()


def ignore_interrupts() -> None:
    """With a handler, since a child would inherit SIG_IGN."""
    signal.signal(signal.SIGINT, lambda *_: None)


def describe(error: BaseException, traceback: str) -> dict[str, str]:
    value = ""
    with suppress(Exception):
        value = str(error)
    return {"name": type(error).__name__, "value": value[:MOST], "traceback": traceback[-MOST:]}


class Context:
    def __init__(self, wire: Wire) -> None:
        os.environ["MPLBACKEND"] = PLOTS
        try:
            import cellshell
        except ModuleNotFoundError as error:
            sys.exit(f"this template has no {error.name}. Use the template code-interpreter-v1")
        self.wire = wire
        self.shell = cellshell.start(wire)
        # What pip installs for the user must be found, though its place may not be there yet.
        sys.path[:1] = ["", site.getusersitepackages()]

    def attempt(self, cell: Cell) -> BaseException | None:
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            self.wire.on_both(b"B%d" % self.shell.execution_count)
            failure = self.shell.run(cell.code)
            ignore_interrupts()
        except (KeyboardInterrupt, Exception) as error:  # noqa: BLE001 - showing a value may fail
            ignore_interrupts()
            return error
        return failure

    def run(self, cell: Cell) -> None:
        own_pid = os.getpid()
        before = {name: os.environb.get(name) for name in cell.variables}
        os.environb.update(cell.variables)
        importlib.invalidate_caches()
        self.wire.mark = cell.mark
        failure = self.attempt(cell)
        if os.getpid() != own_pid:
            self.shell.ask_exit()
        if failure is not None:
            self.wire.send(b"X", describe(failure, self.shell.traceback))
        for name, value in before.items():
            os.environb.pop(name, None)
            if value is not None:
                os.environb[name] = value
        self.wire.on_both(b"E")


def main() -> None:
    ignore_interrupts()
    modules, sys.argv = sys.argv[1:], [""]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(line_buffering=True, write_through=False)
    wire = Wire()
    context = Context(wire)
    if modules:
        park(wire, modules)
    for cell in wire.cells():
        context.run(cell)


main()

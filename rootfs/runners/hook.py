"""Limits a program's imports and built-ins, and seeds its generators, as PORTFIRE_HOOKS asks.

Python finds this as `sitecustomize` through PYTHONPATH. It keeps honest code from mistakes, and
stops nobody who means to get past it.
"""

from __future__ import annotations

import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

HERE = os.path.dirname(__file__)
LIBRARIES = ("<frozen ", HERE, "/run/portfire/", "/usr/lib/", "/usr/local/lib/", "/usr/bin/")
WITHHELD = ("eval", "exec", "compile", "open", "breakpoint", "globals", "locals", "vars", "help")


def is_library(file: str) -> bool:
    """Whether it came with the template, or with pip."""
    standard = os.path.dirname(os.__file__) + "/"
    return file.startswith((*LIBRARIES, standard)) or "-packages/" in file


def is_own(name: str) -> bool:
    """Whether it is another file of the program's, which is then held to the same list."""
    from _frozen_importlib_external import PathFinder

    top = name.partition(".")[0]
    spec = None if top in sys.builtin_module_names else PathFinder.find_spec(top)
    places = [spec.origin or "", *(spec.submodule_search_locations or [])] if spec else []
    loaded = getattr(sys.modules[top], "__file__", None) if top in sys.modules else ""
    return any(places) and loaded is not None and not any(map(is_library, [*places, loaded]))


def limit_imports(allowed: list[str]) -> None:
    real = builtins.__import__

    def covers(name: str) -> bool:
        return any(f"{name}.".startswith(f"{each}.") for each in [*allowed, "__future__"])

    def checked(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        caller = sys._getframe().f_back
        # C code imports with an empty list, whatever frame happens to be the newest.
        if caller and level == 0 and fromlist != [] and not is_library(caller.f_code.co_filename):
            parts = [f"{name}.{part}" for part in fromlist or ()]
            if not (covers(name) or (parts and all(map(covers, parts))) or is_own(name)):
                names = ", ".join(allowed) or "none"
                raise ImportError(
                    f"the module {name!r} is not allowed. These are: {names}", name=name
                )
        return real(name, globals, locals, fromlist, level)

    builtins.__import__ = checked


def limit_builtins() -> None:
    """For the main file alone, since libraries need them."""

    def withheld(name: str) -> Callable[..., None]:
        def refuse(*_arguments: object, **_named: object) -> None:
            raise NameError(f"the built-in {name!r} is not allowed")

        return refuse

    own = {**vars(builtins), **{name: withheld(name) for name in WITHHELD}}
    vars(sys.modules["__main__"])["__builtins__"] = own


class Seeder:
    """Seeds numpy once it has been imported, and whatever is made from it without a seed."""

    def __init__(self, seed: int, bits: Callable[[int], int]) -> None:
        self.seed, self.bits = seed, bits

    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        from _frozen_importlib_external import PathFinder

        spec = PathFinder.find_spec(name, path) if name == "numpy.random" else None
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_seed(module: ModuleType) -> None:
                load(module)
                module.seed(self.seed)
                module.bit_generator.randbits = self.bits

            vars(spec.loader)["exec_module"] = load_and_seed
        return spec


def fix_generators(seed: int) -> None:
    import random

    source, real = random.Random(seed), random.Random.seed

    def seeded(self: random.Random, a: Any = None, version: int = 2) -> None:
        real(self, source.getrandbits(128) if a is None else a, version)

    def part_ways() -> None:
        source.seed(source.getrandbits(128))
        random.seed()

    random.seed(seed)
    random.Random.seed = seeded  # type: ignore[method-assign]
    random.seed = vars(random)["_inst"].seed
    os.register_at_fork(after_in_child=part_ways, after_in_parent=source.random)
    sys.meta_path.insert(0, Seeder(seed, source.getrandbits))


def run_the_next() -> None:
    """This module hides any other of its name."""
    from _frozen_importlib_external import PathFinder

    spec = PathFinder.find_spec(__name__, [each for each in sys.path if each != HERE])
    if spec and spec.loader:
        module = type(sys)(__name__)
        module.__file__ = spec.origin
        spec.loader.exec_module(module)


def install() -> None:
    asked = dict(word.split("=") for word in os.environ.get("PORTFIRE_HOOKS", "").split())
    if "seed" in asked:
        fix_generators(int(asked["seed"]))
    if "modules" in asked:
        limit_imports([name for name in asked["modules"].split(",") if name])
    if "builtins" in asked:
        limit_builtins()


try:
    install()
except Exception as error:  # noqa: BLE001 - Python would go on without the limits
    os.write(2, f"portfire: this Python cannot be restricted: {error!r}\n".encode())
    os._exit(125)
run_the_next()

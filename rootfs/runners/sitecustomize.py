"""Points certifi, which carries a list of authorities of its own, at the list of this run.

Python finds this module through PYTHONPATH, and only in runs whose TLS the gate may end.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

BUNDLE = os.path.join(os.path.dirname(__file__), "ca-bundle.crt")


def contents() -> str:
    with open(BUNDLE, encoding="utf-8") as file:
        return file.read()


class Certifi:
    """Stands in for the one module that the package takes its two functions from."""

    def find_spec(
        self, name: str, _path: "Sequence[str] | None", _target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name != "certifi.core":
            return None
        from importlib.machinery import ModuleSpec

        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, _spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        vars(module).update(where=lambda: BUNDLE, contents=contents)


sys.meta_path.insert(0, Certifi())

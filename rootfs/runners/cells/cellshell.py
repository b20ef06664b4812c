"""IPython, with what it would print sent as records."""

import os
import tempfile
from typing import Any

from cellforms import OURS, data_of, display_of
from cellwire import Wire
from IPython.core.displayhook import DisplayHook  # type: ignore[import-not-found]
from IPython.core.displaypub import DisplayPublisher  # type: ignore[import-not-found]
from IPython.core.formatters import DisplayFormatter  # type: ignore[import-not-found]
from IPython.core.interactiveshell import InteractiveShell  # type: ignore[import-not-found]
from traitlets.config import Config  # type: ignore[import-not-found]


class Formatter(DisplayFormatter):  # type: ignore[misc]
    def format(self, value: Any, *others: Any, **options: Any) -> Any:
        forms, metadata = super().format(value, *others, **options)
        return {**forms, OURS: data_of(value)} if forms else forms, metadata


class Hook(DisplayHook):  # type: ignore[misc]
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: object = None) -> None:
        self.shell.wire.send(b"D", display_of(format_dict, main=True))

    def finish_displayhook(self) -> None:
        self._is_active = False


class Publisher(DisplayPublisher):  # type: ignore[misc]
    def publish(self, data: dict[str, Any], *_others: object, **_options: object) -> None:
        self.shell.wire.send(b"D", display_of(data, main=False))

    def clear_output(self, wait: bool = False) -> None:
        pass


class Shell(InteractiveShell):  # type: ignore[misc]
    system = InteractiveShell.system_raw
    wire: Wire
    traceback = ""

    def init_display_formatter(self) -> None:
        self.display_formatter = Formatter(parent=self)
        self.configurables.append(self.display_formatter)

    def enable_gui(self, gui: object = None) -> None:
        pass

    def ask_exit(self) -> None:
        self.wire.flush()
        os._exit(0)

    def _showtraceback(self, _kind: object, _error: object, lines: list[str]) -> None:
        self.traceback = "\n".join(lines)

    def run(self, code: str) -> BaseException | None:
        self.traceback = ""
        outcome = self.run_cell(code, store_history=True)
        before, within = outcome.error_before_exec, outcome.error_in_exec
        failure: BaseException | None = within if before is None else before
        return failure


def start(wire: Wire) -> Shell:
    config = Config()
    config.HistoryManager.enabled = False
    shell: Shell = Shell.instance(
        config=config,
        ipython_dir=tempfile.mkdtemp(prefix=".ipython"),
        colors="NoColor",
        displayhook_class=Hook,
        display_pub_class=Publisher,
    )
    shell.wire = wire
    return shell

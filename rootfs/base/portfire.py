"""Calls the tools that this run was given. The host checks every call; nothing here is trusted.

>>> import portfire
>>> portfire.call("weather", city="Oslo")
"""

import json
import socket
from typing import Any

__all__ = ["ToolError", "call", "tools"]

_SOCKET = "/run/portfire/tools.sock"


class ToolError(Exception):
    """A call that was refused or failed. `code` is for programs, the message for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


def _ask(request: dict[str, Any]) -> Any:
    data = json.dumps(request, allow_nan=False, ensure_ascii=False).encode()
    parts = []
    with socket.socket(socket.AF_UNIX) as host:
        host.connect(_SOCKET)
        try:
            host.sendall(data)
            host.shutdown(socket.SHUT_WR)
        except (BrokenPipeError, ConnectionResetError):
            pass  # The host answered before it had read everything.
        try:
            while part := host.recv(65536):
                parts.append(part)
        except ConnectionResetError:
            pass
    try:
        reply = json.loads(b"".join(parts))
    except ValueError:
        raise ToolError("tool_failed", "the host ended the call without an answer") from None
    if "error" in reply:
        raise ToolError(reply["error"]["code"], reply["error"]["message"])
    return reply["result"]


def call(tool: str, arguments: dict[str, Any] | None = None, /, **named: Any) -> Any:
    """The tool's result. Arguments are a dictionary, keywords, or both."""
    return _ask({"tool": tool, "arguments": {**(arguments or {}), **named}})


def tools() -> Any:
    """A list with each tool's name, description, input_schema and output_schema."""
    return _ask({"list": True})

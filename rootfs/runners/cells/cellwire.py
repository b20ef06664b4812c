"""Requests from the host, and records to it. docs/channel.md describes both."""

import json
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

# With its mark, a piece fits one write that no other writer can cut in two.
PIECE = 4000


class Cell(NamedTuple):
    mark: bytes
    variables: dict[bytes, bytes]
    code: str


class Wire:
    """Takes the three streams, so that no cell can read a request or close a record's way."""

    def __init__(self) -> None:
        self.requests, self.stdout, self.stderr = os.dup(0), os.dup(1), os.dup(2)
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        self.mark = b""

    def read_exactly(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            data += os.read(self.requests, count - len(data)) or sys.exit(0)
        return data

    def read_greeting(self) -> list[bytes]:
        """Nothing past it is read, since another process may take over."""
        return self.read_exactly(int(self.read_exactly(8))).split(b"\0")

    def fields(self) -> Iterator[bytes]:
        rest = b""
        while data := os.read(self.requests, 1 << 16):
            *whole, rest = (rest + data).split(b"\0")
            yield from whole

    def cells(self) -> Iterator[Cell]:
        fields = self.fields()
        for mark in fields:
            pairs = [next(fields).partition(b"=") for _ in range(int(next(fields)))]
            yield Cell(mark, {name: value for name, _, value in pairs}, next(fields).decode())

    def flush(self) -> None:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):  # a cell may have closed or replaced it
                stream.flush()

    def on_both(self, record: bytes) -> None:
        self.flush()
        for fd in (self.stdout, self.stderr):
            os.write(fd, self.mark + record + b"\n")

    def send(self, kind: bytes, value: object) -> None:
        text = json.dumps(value, allow_nan=False).encode()
        self.flush()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            for start in range(0, len(text), PIECE):
                lead = b"+" if start + PIECE < len(text) else kind
                os.write(self.stdout, self.mark + lead + text[start : start + PIECE] + b"\n")
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

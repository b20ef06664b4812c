"""Runs a WASI module with the fuel, directories and variables that the request grants, and no more."""

import json
import os
import sys

import wasmtime  # type: ignore[import-not-found]

INVALID = 126
TRAPPED = 134
OUT_OF_FUEL = 152


def fail(status: int, reason: object) -> int:
    print(f"wasm: {reason}", file=sys.stderr)
    return status


def main(path: str, arguments: list[str]) -> int:
    orders = json.loads(os.environ["PORTFIRE_WASM"])
    wasi = wasmtime.WasiConfig()
    wasi.argv = [path, *arguments]
    wasi.env = [(name, os.environ[name]) for name in orders["variables"]]
    wasi.inherit_stdin()
    wasi.inherit_stdout()
    wasi.inherit_stderr()
    config = wasmtime.Config()
    config.consume_fuel = True
    engine = wasmtime.Engine(config)
    store = wasmtime.Store(engine)
    linker = wasmtime.Linker(engine)
    linker.define_wasi()
    try:
        for directory in orders["directories"]:
            os.makedirs(directory, exist_ok=True)
            wasi.preopen_dir(directory, directory)
        store.set_wasi(wasi)
        store.set_fuel(orders["fuel"])
        instance = linker.instantiate(store, wasmtime.Module.from_file(engine, path))
        start = instance.exports(store).get("_start")
        if not isinstance(start, wasmtime.Func):
            return fail(INVALID, "the module exports no function _start")
        start(store)
    except wasmtime.ExitTrap as ending:
        return int(ending.code)
    except wasmtime.Trap as trap:
        if store.get_fuel() == 0:
            return fail(OUT_OF_FUEL, f"out of fuel, after {orders['fuel']}")
        return fail(TRAPPED, trap)
    except (wasmtime.WasmtimeError, OSError) as error:
        return fail(INVALID, error)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))

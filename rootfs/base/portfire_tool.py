#!/usr/bin/python3
"""Usage: portfire-tool NAME [JSON | -]   calls a tool, and prints its result as JSON
       portfire-tool --list            prints the tools that this run may call

With -, the arguments are read from standard input.
Exits with 1 if the call was refused or failed, and with 2 if it was not understood."""

import json
import sys

import portfire


def main(words: list[str]) -> int:
    if words in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    if not 1 <= len(words) <= 2:
        print(__doc__, file=sys.stderr)
        return 2
    text = words[1] if len(words) == 2 else "{}"
    try:
        arguments = json.loads(sys.stdin.buffer.read() if text == "-" else text)
        if not isinstance(arguments, dict):
            print("portfire-tool: the arguments must be a JSON object", file=sys.stderr)
            return 2
        result = portfire.tools() if words == ["--list"] else portfire.call(words[0], arguments)
    except ValueError as error:
        print(f"portfire-tool: the arguments are not JSON: {error}", file=sys.stderr)
        return 2
    except portfire.ToolError as error:
        print(f"portfire-tool: {error}", file=sys.stderr)
        return 1
    print(json.dumps(result))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

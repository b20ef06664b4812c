"""Works in a sandbox over several calls, with nothing but the standard library."""

import json
import os
import urllib.request
from typing import Any


def call(method: str, path: str, body: bytes | None = None) -> Any:
    headers = {"Authorization": "Bearer " + os.environ["PORTFIRE_KEY"]}
    url = os.environ["PORTFIRE_URL"] + path
    with urllib.request.urlopen(urllib.request.Request(url, body, headers, method=method)) as reply:
        return json.load(reply)


sandbox = "/v1/sandboxes/" + call("POST", "/v1/sandboxes")["id"]
try:
    call("PUT", sandbox + "/files?path=answer.py", b"print(6 * 7)")
    process = json.dumps({"command": ["python3", "answer.py"]}).encode()
    print(call("POST", sandbox + "/processes", process)["stdout"], end="")
finally:
    call("DELETE", sandbox)

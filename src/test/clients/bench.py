"""Times create, run and kill through E2B's SDK and through the native API, in turns.

Its argument is the number of samples. It needs PORTFIRE_URL, and PORTFIRE_KEY with the admin key.
"""

import os
import statistics
import sys
import time

import httpx
from e2b import Sandbox

URL, KEY = os.environ["PORTFIRE_URL"], os.environ["PORTFIRE_KEY"]
api = httpx.Client(base_url=URL + "/v1", headers={"X-API-Key": KEY}, timeout=600)


def through_the_sdk():
    box = Sandbox.create(api_key=KEY, api_url=URL, sandbox_url=URL, domain="localhost")
    output = box.commands.run("echo 1").stdout
    box.kill()
    return output


def natively():
    same = {"sudo": True, "network": {"allow": ["*:*"]}}
    box = "/sandboxes/" + api.post("/sandboxes", json=same).json()["id"]
    process = api.post(box + "/processes", json={"command": ["/bin/bash", "-l", "-c", "echo 1"]})
    api.delete(box).raise_for_status()
    return process.json()["stdout"]


times = {through_the_sdk: [], natively: []}
for turn in range(-2, int(sys.argv[1])):
    for way, samples in times.items():
        time.sleep(1.5)  # for the pool to fill
        began = time.perf_counter()
        assert way() == "1\n"
        samples += [1000 * (time.perf_counter() - began)] * (turn >= 0)
sdk, native = map(statistics.median, times.values())
print(f"p50 ms: the SDK {sdk:.1f}, native {native:.1f}: {sdk / native:.2f} times")

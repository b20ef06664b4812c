"""MCP, through the official client: over HTTP, and through `portfire mcp`."""

import asyncio
import base64
import os
import re
from contextlib import asynccontextmanager

import httpx
import pytest
from conftest import PATIENCE
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

URL, KEY = os.environ["PORTFIRE_URL"], {"Authorization": "Bearer " + os.environ["PORTFIRE_KEY"]}
BOTH = pytest.mark.parametrize("way", ["http", "stdio"])


@asynccontextmanager
async def connected(way):
    if way == "stdio":
        server = StdioServerParameters(
            command=os.environ["TEST_LAUNCHER"], args=["mcp"], env=dict(os.environ)
        )
    else:
        server = streamable_http_client(URL + "/mcp", http_client=create_mcp_http_client(KEY))
    async with Client(server) as client:

        async def call(tool, failing=False, **arguments):
            result = await client.call_tool(tool, arguments)
            assert bool(result.is_error) == failing, result
            return [each.text if each.type == "text" else each for each in result.content]

        yield call


async def until_running(count):
    async with asyncio.timeout(PATIENCE), httpx.AsyncClient(headers=KEY) as api:
        while (await api.get(os.environ["TEST_POOL"])).json()["running"] != count:
            await asyncio.sleep(0.1)


@BOTH
def test_a_run_and_its_cancellation(way):
    async def work():
        async with connected(way) as call:
            assert await call("run_code", code="print('é', 6 * 7)") == ["é 42\n"]
            task = asyncio.create_task(call("run_code", code="while 1: pass", timeout_ms=3_000_000))
            await until_running(1)
            task.cancel()
            await until_running(0)
            assert await call("run_code", code="echo a", language="bash") == ["a\n"]

    asyncio.run(work())


def test_a_model_is_told_what_to_change():
    async def work():
        async with connected("http") as call:
            for arguments, advice in (
                ({"code": "while 1: pass", "timeout_ms": 300}, "larger timeout_ms"),
                ({"code": "b'x' * (1 << 29)", "memory_mib": 32}, "larger memory_mib"),
                ({"code": "import socket; socket.gethostbyname('api.test')"}, "allow_hosts"),
                ({"code": "", "timeout_ms": 10**10}, "Ask for less"),
                ({"code": "", "colour": "red"}, "colour"),
                ({"code": "", "sandbox_id": "gone"}, "no sandbox"),
            ):
                assert advice in (await call("run_code", failing=True, **arguments))[0]
            (cut,) = await call("run_code", code="for n in range(9000): print(n)")
            assert "\n8999\n" in cut and "\n3000\n" not in cut
            name, offset = re.search(r'output_id "(\w+)" and offset (\d+)', cut).groups()
            assert "\n3000\n" in (await call("read_output", output_id=name, offset=int(offset)))[0]

    asyncio.run(work())


def test_a_sandbox_and_plots():
    plot = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"

    async def work():
        async with connected("http") as call:
            (image,) = await call("run_code", code=plot, timeout_ms=int(PATIENCE * 1000))
            assert base64.b64decode(image.data).startswith(b"\x89PNG")
            own = {"sandbox_id": (await call("create_sandbox"))[0].split()[1]}
            await call("write_file", path="a", content="6", **own)
            await call("run_code", code="x = int(open('a').read())", **own)
            assert await call("run_code", code="x * 7", **own) == ["42"]
            assert (await call("run_code", code=plot, **own))[0].mime_type == "image/png"
            task = asyncio.create_task(
                call("run_command", command="echo 7 >a; sleep 999", timeout_ms=3_000_000, **own)
            )
            while await call("read_file", path="a", **own) != ["7\n"]:
                assert not task.done()
            task.cancel()
            await call("run_command", command="while pgrep sleep; do :; done", **own)
            await call("end_sandbox", **own)
            assert "create_sandbox" in (await call("run_code", failing=True, code="", **own))[0]

    asyncio.run(work())

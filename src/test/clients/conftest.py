"""E2bTest, InterpreterTest and McpTest run these, with the variables that lead to their daemon."""

import os
import time

import pytest
from e2b import Sandbox

PATIENCE = float(os.environ.get("TEST_PATIENCE", "120"))


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


def create(template=None, kind=Sandbox, **options):
    return kind.create(template, **{"timeout": 3600, "request_timeout": 10 * PATIENCE, **options})


@pytest.fixture(scope="module")
def box():
    with create(envs={"OWN": "value"}) as sandbox:
        yield sandbox

#!/bin/sh
# Generates a Python client in the current directory, and uses it. First: pip install openapi-python-client
set -e
python3 -m openapi_python_client generate --url "$PORTFIRE_URL/q/openapi?format=json" --meta none >&2
python3 - <<'PYTHON'
import os

from portfire_client import AuthenticatedClient
from portfire_client.api.rest_api import run
from portfire_client.models import RunRequest

client = AuthenticatedClient(os.environ["PORTFIRE_URL"], os.environ["PORTFIRE_KEY"])
print(run.sync(client=client, body=RunRequest(code="print(6 * 7)")).stdout, end="")
PYTHON

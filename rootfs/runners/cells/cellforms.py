"""The forms that a value is shown in: IPython's own, and data for programs."""

import base64
import datetime
import json
import math
import sys
from contextlib import suppress
from typing import Any

from cellcharts import chart_of

OURS = "application/vnd.portfire+json"
MOST_VALUES = 1_000_000
TEXTS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "image/svg+xml": "svg",
    "application/javascript": "javascript",
}
BINARIES = {"image/png": "png_base64", "image/jpeg": "jpeg_base64", "application/pdf": "pdf_base64"}


def plain(value: Any) -> Any:
    """What JSON can hold of it. A number that is not finite, or a missing value, is None."""
    if isinstance(value, dict):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str) or (isinstance(value, int) and value.bit_length() < 3000):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if type(value).__module__ == "numpy" and type(listed := value.tolist()) is not type(value):
        return plain(listed)
    return str(value)


def is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def data_of(value: Any) -> dict[str, Any]:
    """A value that cannot be taken apart is still shown in its other forms."""
    with suppress(Exception):
        if is_a(value, "pandas", "DataFrame") and value.size <= MOST_VALUES:
            return {"data": plain(value.to_dict(orient="list"))}
        if is_a(value, "matplotlib.figure", "Figure"):
            return {"chart": plain(chart_of(value))}
        if isinstance(value, dict | list) and len(value) <= MOST_VALUES:
            return {"json": plain(json.loads(json.dumps(value, default=plain)))}
    return {}


def encoded(value: bytes | str) -> str:
    return base64.b64encode(value).decode() if isinstance(value, bytes) else "".join(value.split())


def display_of(forms: dict[str, Any], main: bool) -> dict[str, Any]:
    display: dict[str, Any] = {"main": main, **forms.get(OURS, {})}
    for kind, value in forms.items():
        if kind in TEXTS:
            display[TEXTS[kind]] = str(value)
        elif kind in BINARIES:
            display[BINARIES[kind]] = encoded(value)
        elif kind == "application/json":
            display["json"] = plain(value)
        elif kind != OURS:
            other = encoded(value) if isinstance(value, bytes) else plain(value)
            display.setdefault("extra", {})[kind] = other
    return display

"""Cells, through E2B's code interpreter SDK."""

import asyncio
import base64

import e2b
import pytest
from conftest import create
from e2b_code_interpreter import AsyncSandbox, Sandbox


@pytest.fixture(scope="module")
def box():
    with create(kind=Sandbox, envs={"OWN": "value"}) as sandbox:
        yield sandbox


def chart(box, code):
    execution = box.run_code("import matplotlib.pyplot as plt\n" + code + "\nplt.show()")
    assert execution.error is None
    assert base64.b64decode(execution.results[0].png).startswith(b"\x89PNG")
    return execution.results[0].chart


def test_the_first_context_has_its_modules_loaded(box):
    execution = box.run_code("import os, sys; 'pandas' in sys.modules, os.environ['OWN']")
    assert (execution.text, execution.execution_count) == ("(True, 'value')", 1)
    assert box.run_code("!sudo id -u").logs.stdout == ["0\n"]


@pytest.mark.parametrize(
    ("language", "first", "second", "failing", "name"),
    [
        ("python", "import os; x = 6", "print(x * 7, os.getenv('A'))", "nope", "NameError"),
        ("js", "const x = await 6", "console.log(x * 7, process.env.A)", "nope", "ReferenceError"),
        (
            "ts",
            "import {env} from 'node:process'; let x: number = 6",
            "console.log(x * 7, env.A)",
            "let 1",
            "SyntaxError",
        ),
        ("bash", "declare x=6", "echo $((x * 7)) $A", "false", "ExitStatus"),
    ],
)
def test_each_language_keeps_its_state(box, language, first, second, failing, name):
    assert box.run_code(first, language=language).error is None
    assert box.run_code(failing, language=language).error.name == name
    assert box.run_code(second, language=language, envs={"A": "é\u2028"}).logs.stdout == [
        "42 é\u2028\n"
    ]
    assert "é" not in box.run_code(second, language=language).logs.stdout[0]


@pytest.mark.parametrize(
    ("language", "loop", "look"),
    [
        ("python", "kept = 7\nwhile True: pass", "print(kept)"),
        ("js", "var kept = 7; for (;;);", "console.log(kept)"),
        ("js", "var kept = 7; await new Promise(() => {})", "console.log(kept)"),
        ("bash", "kept=7; f() { while :; do sleep 9; done; }; while :; do f; done", "echo $kept"),
    ],
)
def test_a_client_that_gives_up_interrupts_its_cell(box, language, loop, look):
    box.run_code("", language=language)
    with pytest.raises(e2b.TimeoutException):
        box.run_code(loop, language=language, timeout=3)
    assert box.run_code(look, language=language).logs.stdout == ["7\n"]


def test_rich_results(box):
    table = box.run_code("import pandas as pd; pd.DataFrame({'a': [1, None], 'b': ['x', 'y']})")
    assert table.results[0].data == {"a": [1, None], "b": ["x", "y"]}
    assert "<table" in table.results[0].html
    assert box.run_code("{'a': [1]}").results[0].json == {"a": [1]}
    assert box.run_code("({a: [1]})", language="js").results[0].json == {"a": [1]}
    shown = box.run_code("from IPython.display import *; display(Markdown('*a*')); 'b'").results
    assert [(each.markdown or each.text, each.is_main_result) for each in shown] == [
        ("*a*", False),
        ("b", True),
    ]
    error = box.run_code("def f(): raise KeyError(7)\nf()").error
    assert (error.name, error.value) == ("KeyError", "7") and "def f()" in error.traceback


def test_one_bad_display_spoils_nothing_else(box):
    code = "display(HTML('x' * 17_000_000)); display([2**5000]); 1 / 0"
    execution = box.run_code("from IPython.display import HTML; " + code)
    assert (len(execution.results), execution.error.name) == (1, "ZeroDivisionError")
    assert "dropped" in execution.logs.stderr[0]
    source = 'import a from "b"\nexport const c = await import("d")'
    assert box.run_code(f"import fs from 'fs'\n;`\n{source}`", language="js").text == "\n" + source


def test_charts(box):
    line = chart(box, "plt.plot([1, 2], [3, 4], label='a'); plt.xlabel('Time (s)')")
    assert (line.x_unit, line.elements[0].label, line.elements[0].points) == (
        "s",
        "a",
        [(1, 3), (2, 4)],
    )
    bars = chart(box, "plt.barh(['a', 'b'], [5, 6])")
    assert [(bar.label, bar.value) for bar in bars.elements] == [("a", 5), ("b", 6)]
    (spread,) = chart(box, "plt.boxplot([[1, 2, 3, 4, 99]], tick_labels=['a'])").elements
    assert (spread.label, spread.min, spread.median, spread.max, spread.outliers) == (
        "a",
        1,
        3,
        4,
        [99],
    )
    both = chart(box, "_, (a, b) = plt.subplots(2); a.pie([1, 3]); b.scatter([1], [2])")
    assert [each.type.value for each in both.elements] == ["pie", "scatter"]
    assert [each.angle for each in both.elements[0].elements] == [90, 270]


def test_contexts_are_apart_and_outlast_a_pause(box):
    own = box.create_code_context(cwd="/tmp")
    assert box.list_code_contexts()[-1].id == own.id
    box.run_code("import os; place = os.getcwd()", context=own)
    box.pause()
    box.connect(timeout=3600)
    assert box.run_code("place", context=own).text == "/tmp"
    assert box.run_code("place").error.name == "NameError"
    assert "exited with 3" in box.run_code("os._exit(3)", context=own).error.value
    box.remove_code_context(own)
    with pytest.raises(e2b.NotFoundException):
        box.run_code("1", context=own)


def test_the_asynchronous_sdk(box):
    async def work():
        same = await AsyncSandbox.connect(box.sandbox_id, timeout=3600)
        both = await asyncio.gather(same.run_code("6 * 7"), same.run_code("print(8)"))
        assert [(each.text, each.logs.stdout) for each in both] == [("42", []), (None, ["8\n"])]

    asyncio.run(work())

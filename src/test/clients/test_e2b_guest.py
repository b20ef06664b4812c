"""Commands, terminals and files, through E2B's Python SDK."""

import asyncio
import io

import e2b
import httpx
import pytest
from conftest import PATIENCE, create, eventually


def test_a_command_has_its_variables_its_output_and_its_code(box):
    lines = []
    script = "echo $OWN $ONCE $E2B_SANDBOX $USER $PWD; echo é >&2; exit 3"
    with pytest.raises(e2b.CommandExitException) as failure:
        box.commands.run(script, envs={"ONCE": "a"}, cwd="/tmp", on_stdout=lines.append)
    assert (failure.value.exit_code, failure.value.stderr) == (3, "é\n")
    assert "".join(lines) == "value a true user /tmp\n"


def test_sudo_and_root(box):
    assert (
        box.commands.run("sudo id -u; sudo -u nobody id -un; id -u").stdout == "0\nnobody\n1000\n"
    )
    assert box.commands.run("grep CapEff /proc/self/status").stdout.split()[1] == "0" * 16
    assert box.commands.run("sudo su -c 'id -u'").stdout == "0\n"
    assert box.commands.run("echo $PATH", envs={"PATH": "/bin:/a"}).stdout.endswith(":/bin:/a\n")
    assert box.commands.run("pwd", user="root").stdout == "/root\n"


def test_each_fault_is_its_own_exception(box):
    with pytest.raises(e2b.AuthenticationException, match="nobody-here"):
        box.commands.run("true", user="nobody-here")
    with pytest.raises(e2b.InvalidArgumentException, match="/missing"):
        box.commands.run("true", cwd="/missing")
    with pytest.raises(e2b.NotFoundException):
        box.commands.connect(99999)
    with pytest.raises(e2b.FileNotFoundException):
        box.files.read("missing")
    with pytest.raises(e2b.InvalidArgumentException):
        box.files.read("/tmp")


def test_a_timeout_ends_the_process(box):
    with pytest.raises(e2b.TimeoutException):
        box.commands.run("sleep 999", timeout=2)
    eventually(lambda: not box.commands.list())


def test_a_process_outlasts_its_client(box):
    started = box.commands.run("cat", background=True, stdin=True, timeout=0)
    started.disconnect()
    assert [(each.pid, each.args[-1]) for each in box.commands.list()] == [(started.pid, "cat")]
    again = box.commands.connect(started.pid)
    box.commands.send_stdin(started.pid, "hello")
    box.commands.close_stdin(started.pid)
    assert again.wait().stdout == "hello"
    assert not box.commands.kill(started.pid)


def test_a_terminal(box):
    terminal = box.pty.create(e2b.PtySize(rows=24, cols=80), timeout=PATIENCE)
    box.pty.resize(terminal.pid, e2b.PtySize(rows=30, cols=100))
    box.pty.send_stdin(terminal.pid, b"stty size; exit\n")
    shown = []
    assert terminal.wait(on_pty=shown.append).exit_code == 0
    assert b"30 100" in b"".join(shown)


def test_files_keep_their_names_and_their_bytes(box):
    content = bytes(range(256)) * 1000 + b"\r\n--\r\n"
    names = ['names/a "b" \\ é;.bin', "/top/second"]
    written = box.files.write_files([{"path": name, "data": content} for name in names])
    assert [each.path for each in written] == ["/home/user/" + names[0], names[1]]
    box.files.write("names/packed", io.BytesIO(content), gzip=True)
    for name in [*names, "names/packed"]:
        assert box.files.read(name, format="bytes") == content
    assert box.files.get_info("/top").owner == "user"


def test_entries(box):
    assert box.files.make_dir("tree/deep") and not box.files.make_dir("tree/deep")
    box.files.write("tree/deep/a", "12", metadata={"kind": "test"})
    box.files.write("/home/user/tree/deep.txt", "", user="root")
    box.commands.run("ln -s deep tree/link")
    listed = box.files.list("tree", depth=2)
    assert [(each.name, each.type.value, each.owner) for each in listed] == [
        ("deep", "dir", "user"),
        ("a", "file", "user"),
        ("deep.txt", "file", "root"),
        ("link", "symlink", "user"),
    ]
    assert listed[3].symlink_target == "/home/user/tree/deep"
    moved = box.files.rename("tree/deep/a", "tree/b")
    assert (moved.size, moved.permissions, moved.metadata) == (2, "-rw-r--r--", {"kind": "test"})
    box.files.write("tree/b", "")
    assert not box.files.get_info("tree/b").metadata
    box.files.remove("tree")
    box.files.remove("tree")
    assert not box.files.exists("tree") and not box.files.exists("/etc/passwd/a")


def test_a_watch_that_is_polled(box):
    box.files.make_dir("polled")
    watch = box.files.watch_dir("polled", recursive=True, include_entry=True)
    box.files.write("polled/a", "1")
    first = eventually(watch.get_new_events)[0]
    assert (first.name, first.type.value, first.entry.path) == (
        "a",
        "create",
        "/home/user/polled/a",
    )
    watch.stop()
    with pytest.raises(e2b.FileNotFoundException):
        box.files.watch_dir("missing")


def test_a_signed_url_is_for_one_path_one_way_and_one_time(box):
    up, down = box.upload_url("signed"), box.download_url("signed", use_signature_expiration=999)
    assert httpx.post(up, files={"file": b"data"}, timeout=PATIENCE).status_code == 200
    assert httpx.get(down, timeout=PATIENCE).content == b"data"
    expired = box.download_url("signed", use_signature_expiration=-9)
    for wrong in (up, down.replace("path=signed", "path=other"), down + "&username=root", expired):
        assert httpx.get(wrong, timeout=PATIENCE).status_code == 401


def test_git(box):
    box.git.init("repository", initial_branch="main")
    box.files.write("repository/a", "1")
    box.git.add("repository")
    assert box.git.status("repository").has_staged
    box.git.commit("repository", "One", author_name="A", author_email="a@api.test")
    assert box.git.status("repository").is_clean


def test_the_asynchronous_sdk():
    async def work():
        async with await create(kind=e2b.AsyncSandbox) as box:
            events = asyncio.Queue()
            watch = await box.files.watch_dir(".", on_event=events.put_nowait, timeout=0)
            await box.files.write("a", "1")
            assert (await asyncio.wait_for(events.get(), PATIENCE)).name == "a"
            await watch.stop()
            assert (await box.commands.run("cat a")).stdout == "1"
            with pytest.raises(e2b.TimeoutException):
                await box.commands.run("sleep 999", timeout=2)

    asyncio.run(work())

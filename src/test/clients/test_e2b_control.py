"""Sandboxes' lives, volumes and templates, through E2B's Python SDK."""

import os

import e2b
import httpx
import pytest
from conftest import PATIENCE, create, eventually
from e2b import Sandbox, SandboxQuery, Template, Volume


def test_pause_connect_fork_and_kill():
    labels = {"a b": "c&d=%é+"}
    with create(metadata=labels) as box:
        box.files.write("kept", "1")
        box.set_timeout(1800)
        info = box.get_info()
        assert (info.metadata, info.template_id, info.memory_mb) == (labels, "base", 1024)
        assert 1800 <= (info.end_at - info.started_at).total_seconds() < 3600
        assert box.get_metrics()[0].mem_total == 1 << 30
        assert box.pause() and not box.pause() and not box.is_running()
        with pytest.raises(e2b.SandboxNotRunningException):
            box.commands.run("true")
        Sandbox.connect(box.sandbox_id, timeout=3600)
        assert box.commands.run("sudo cat kept").stdout == "1"
        (copy,) = box.fork()
        assert copy.files.read("kept") == "1"
        for order, wanted in (("desc", [copy, box]), ("asc", [box, copy])):
            pages = Sandbox.list(SandboxQuery(metadata=labels), limit=1, order=order)
            found = [each.sandbox_id for _ in wanted for each in pages.next_items()]
            assert found == [each.sandbox_id for each in wanted] and not pages.has_next
        assert copy.kill() and not copy.kill() and not copy.is_running()
        with pytest.raises(e2b.SandboxNotFoundException):
            copy.get_info()


def test_a_snapshot_serves_as_a_template(box):
    box.files.write("kept", "2")
    snapshot = box.create_snapshot()
    assert box.list_snapshots().next_items() == [snapshot]
    with create(snapshot.snapshot_id) as other:
        assert other.commands.run("sudo cat kept; echo $OWN").stdout == "2value\n"
    assert Sandbox.delete_snapshot(snapshot.snapshot_id)
    assert not Sandbox.delete_snapshot(snapshot.snapshot_id)


def test_network_rules(box):
    def reaches():
        return box.commands.run(f"curl -s {os.environ['TEST_SITE']} >&2; echo $?").stdout == "0\n"

    assert reaches()
    for rules, wanted in (
        ({"deny_out": ["0.0.0.0/0"]}, False),
        ({"deny_out": ["0.0.0.0/0"], "allow_out": [os.environ["TEST_SITE"]]}, True),
        ({"deny_out": ["127.0.0.0/8"]}, False),
        ({"deny_out": ["127.0.0.0/8"], "allow_out": ["127.0.0.1"]}, True),
    ):
        box.update_network(rules)
        assert reaches() == wanted, rules
        assert box.get_info().network["deny_out"] == rules["deny_out"]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"network": {"allow_public_traffic": True}}, "network.allowPublicTraffic"),
        ({"network": {"mask_request_host": "api.test"}}, "network.maskRequestHost"),
        ({"template": "no-such"}, "no-such"),
        ({"timeout": 10**7}, "ceiling"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(options, named):
    with pytest.raises(e2b.SandboxException, match=named):
        create(**options)


def test_a_wrong_key():
    with pytest.raises(e2b.AuthenticationException):
        create(api_key="e2b_" + "0" * 40)


@pytest.mark.skipif("LAB_SHELL" in os.environ, reason="the lab forwards no port of a guest's")
def test_a_port_needs_the_traffic_token(box):
    box.commands.run("python3 -m http.server 8000", background=True, timeout=0).disconnect()
    host = box.get_host(8000)

    def status(token):
        headers = {"Host": host, "E2B-Traffic-Access-Token": token}
        return httpx.get("http://127.0.0.1:" + host.rpartition(":")[2], headers=headers).status_code

    eventually(lambda: status(box.traffic_access_token) == 200)
    assert status(box.traffic_access_token[:-1] + "x") == 401


def test_a_volume_with_and_without_a_sandbox():
    volume = Volume.create("data", request_timeout=PATIENCE)
    patient = {"request_timeout": 10 * PATIENCE}
    written = volume.write_file("/a/b", "1", mode=0o600, force=True, **patient)
    assert (written.path, written.mode, written.size) == ("/a/b", 0o600, 1)
    with pytest.raises(e2b.VolumeException, match="there already"):
        volume.write_file("/a/b", "2", force=False)
    with pytest.raises(e2b.VolumeException, match=r"\.\."):
        volume.read_file("/../etc/passwd")
    assert volume.update_metadata("/a", uid=7).uid == 7
    with create(volume_mounts={"/data": volume}) as box:
        box.commands.run("cp /data/a/b /data/c")
        assert [each.path for each in volume.list("/", depth=2)] == ["/a", "/a/b", "/c"]
    assert volume.read_file("/c", **patient) == "1"
    volume.remove("/a")
    assert not volume.exists("/a")
    assert Volume.destroy(volume.volume_id) and Volume.list() == []


def test_a_template_build(tmp_path):
    (tmp_path / "it's $a.txt").write_text("copied")
    steps = (
        Template(file_context_path=tmp_path)
        .from_base_image()
        .copy("*.txt", "/srv/", mode=0o600)
        .set_envs({"WORD": 'a "b"'})
        .run_cmd("touch made && echo said; echo $WORD $(id -un) | sudo tee /built")
        .set_start_cmd("echo up >/tmp/started; sleep 999", e2b.wait_for_file("/tmp/started"))
    )
    log = []
    Template.build(steps, "mine", cpu_count=1, memory_mb=256, on_build_logs=log.append)
    assert "said" in [entry.message for entry in log]
    Template.assign_tags("mine", "stable")
    assert {each.tag for each in Template.get_tags("mine")} == {"default", "stable"}
    assert Template.exists("mine") and not Template.exists("other")
    with create("mine:stable") as box:
        shown = box.commands.run("cat /built /tmp/started /srv/*; touch own; pwd").stdout
        assert shown == 'a "b" user\nup\ncopied/home/user\n'
        assert box.get_info().memory_mb == 256
    with pytest.raises(e2b.BuildException, match="exited with 7"):
        Template.build(Template().from_template("mine").run_cmd("exit 7"), "other", memory_mb=256)

"""host.json, state.json and the lock: a damaged one is named with the way out, and nothing changes."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from muster.run.lock import new_holder
from plugins.module_utils import controller_state
from plugins.module_utils.manifest import Manifest
from plugins.module_utils.process import HostError
from tests.plugins.host import File, Unit

MANIFEST, STATE, LOCK = "var/lib/muster/host.json", "var/lib/muster/state.json", "run/muster/apply.json"
HOLDER = new_holder("mine", os.getpid())
WRONG_VALUES = {
    MANIFEST: [
        {"format": "1"},
        {"roles": []},
        {"roles": {"web": {"units": ["nginx"]}}},
        {"roles": {"web": {"commands": {"stamp": {}}}}},
        {"roles": {"web": {"users": {"ada": {"system": False, "groups": [1]}}}}},
        {"owed": None},
        {"controllers": "ctl"},
        {"found": {"units": {"nginx": {}}}},
    ],
    STATE: [{"format": None}, {"applied": {"slurm.conf": 1}}, {"attempt": {}}, {"charge": []}, {"memory": "x"}],
    LOCK: [{"id": None}, {"pid": "1"}],
}
WAYS_OUT = {MANIFEST: "cp .*host.json.bak .*host.json", STATE: "move it away .* --adopt", LOCK: "rm .*apply.json"}


@pytest.fixture
def host(host):
    host.converge(files=[File(host.path("etc/web.conf"), "on\n")])
    with host.agent():
        controller_state.take_lock(HOLDER, None)
        controller_state.save_state({"applied": {"slurm.conf": "ClusterName=c\n"}})
    return host


def damaged(text, name):
    yield from (text[: len(text) // 2], text[:-1], "", "\n", "\0" * len(text), "[]", "null", "7", '"x"', "{}")
    yield from (json.dumps(json.loads(text) | values) for values in WRONG_VALUES[name])


def uses(host, name):
    def on_controller(function, *arguments):
        def use():
            with host.agent():
                function(*arguments)

        return use

    yield lambda: host.observe(controller={"queries": {}})
    if name == MANIFEST:
        yield lambda: host.converge(files=[File(host.path("etc/web.conf"), "off\n")], units=[Unit("nginx")])
    if name == STATE:
        yield on_controller(controller_state.save_state, {"attempt": None})
        yield on_controller(controller_state.remember, "key", 1)
    if name == LOCK:
        yield on_controller(controller_state.take_lock, HOLDER, None)
        yield on_controller(controller_state.renew_lock, HOLDER)
        yield on_controller(controller_state.release_lock, HOLDER)


@pytest.mark.parametrize("name", WAYS_OUT)
def test_a_damaged_file_is_named_with_the_way_out_and_nothing_changes(host, name):
    for text in list(damaged((host / name).read_text(), name)):
        path = host.write(name, text)
        before = host.snapshot(everything=True)
        for use in uses(host, name):
            with pytest.raises(HostError, match=f"^{re.escape(str(path))} is damaged: .*{WAYS_OUT[name]}"):
                use()
        assert (host.snapshot(everything=True), path.read_text()) == (before, text)


def test_the_spare_manifest_still_knows_what_to_undo(host):
    host.write(MANIFEST, "")
    with pytest.raises(HostError) as error:
        host.undo()
    host.run(*shlex.split(str(error.value).rpartition(": ")[2]))
    host.undo()
    assert not (host / "etc/web.conf").exists()


def test_a_damaged_spare_is_not_offered(host):
    for name in (MANIFEST, f"{MANIFEST}.bak"):
        host.write(name, "{")
    with pytest.raises(HostError, match="move it away and apply again"):
        host.observe()


@pytest.mark.parametrize("name", [MANIFEST, STATE])
def test_a_newer_format_is_not_taken_for_damage(host, name):
    host.write(name, '{"format": 2, "roles": [], "applied": []}')
    with pytest.raises(HostError, match=f"a newer Muster wrote .*{name}; upgrade Muster"):
        host.observe(controller={"queries": {}})


def test_what_the_first_release_wrote_is_read_and_saved_whole(host):
    written = Path(__file__).parents[1] / "release/written"
    texts = {STATE: (written / "state.json").read_text(), MANIFEST: (written / "ctl.host.json").read_text()}
    for name, text in texts.items():
        host.write(name, text)
    with host.agent():
        controller_state.save_state({})
        Manifest().save()
    for name, text in texts.items():
        assert json.loads((host / name).read_text()).items() >= json.loads(text).items()


def test_keys_that_this_muster_does_not_know_stay_in_the_state(host):
    host.write(STATE, '{"format": 1, "later": [1]}')
    with host.agent():
        controller_state.remember("key", 1)
    assert json.loads((host / STATE).read_text()) == {"format": 1, "later": [1], "memory": {"key": 1}}


def test_the_lock_goes_to_one_holder_at_a_time(host):
    other = new_holder("other", 1)
    with host.agent():
        with pytest.raises(HostError, match="another apply holds this cluster"):
            controller_state.take_lock(other, None)
        controller_state.take_lock(other, replaces="mine")
        with pytest.raises(HostError, match="another apply took the lock over"):
            controller_state.renew_lock(HOLDER)
        controller_state.release_lock(HOLDER)
        assert controller_state.read_lock()["id"] == "other"
        controller_state.release_lock(other)
        assert controller_state.read_lock() is None

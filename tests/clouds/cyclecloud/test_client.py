import json

import pytest

from muster.clouds.cyclecloud.standin.rehearsal import load_status
from muster.clouds.protocol import CloudError
from muster.errors import InputError
from muster.lab.standin.faults import Fault
from tests.support.cyclecloud import REAL_STATUS, STALE

BARE = """
[cluster campus]
[[nodearray new]]
MachineType = Standard_D4s_v5
SubnetId = a/b/c
Credentials = c
ImageName = i
"""


def test_an_untrusted_certificate_is_refused_before_the_password_is_sent(found):
    with found.client(ca=False) as client, pytest.raises(CloudError, match=r"cyclecloud\.ca_file"):
        client.status()
    assert not found.control.requests()


def test_a_wrong_password_is_named_but_neither_shown_nor_tried_again(found):
    with found.client("wrong-one") as client, pytest.raises(CloudError, match=r"cyclecloud\.password") as raised:
        client.status()
    assert "wrong-one" not in str(raised.value) and len(found.control.requests()) == 1


@pytest.mark.parametrize("fault", [Fault.DROP, Fault.DROP_REPLY, Fault.SERVER_ERROR])
def test_a_passing_fault_makes_no_second_node(found, fault):
    found.control.inject(fault, 2, "create")
    with found.client() as client:
        client.create([{"nodearray": "small", "count": 1}])
    assert len(found.control.machines()) == 1 and not found.control.unspent()


def test_an_empty_selector_is_never_sent(found):
    with found.client() as client:
        assert client.act("terminate", "ids", []) == {}
    assert not found.control.requests()


def test_a_202_can_hold_errors(found):
    with found.client() as client:
        assert "must be terminated" in client.act("remove", "names", [f"{STALE}-pg0-1"])[f"{STALE}-pg0-1"]


def test_an_import_only_adds_and_a_new_array_waits_for_the_start(found):
    before = set(found.arrays())
    with found.client() as client:
        client.import_cluster(BARE, {})
        assert set(found.arrays()) == {*before, "new"}
        with pytest.raises(CloudError, match="NotActivated"):
            client.create([{"nodearray": "new", "count": 1}])
        client.start_cluster()
        assert client.create([{"nodearray": "new", "count": 1}]) == [{"added": 1}]


def test_the_stand_in_gives_the_real_reply_back(site, shared):
    path = shared / REAL_STATUS
    load_status(site.control, "campus", path)
    with site.client() as client:
        served = client.status()["nodearrays"]
    for real, own in zip(json.loads(path.read_text())["nodearrays"], served, strict=True):
        assert own | {"buckets": None} == real | {"buckets": None}
        for key in ("maxCount", "maxCoreCount", "activeCount", "virtualMachine", "maxPlacementGroupSize", "valid"):
            assert own["buckets"][0][key] == real["buckets"][0][key]


@pytest.mark.parametrize("text", [None, "{", "[]", '{"nodearrays": [{"name": "a"}]}'])
def test_a_bad_status_file_is_refused_by_name(found, tmp_path, text):
    path = tmp_path / "status.json"
    if text:
        path.write_text(text)
    with pytest.raises(InputError, match=r"status\.json"):
        load_status(found.control, "campus", path)
    assert STALE in found.arrays()

import json
from datetime import datetime

import pytest

from muster.clouds.azure.images.versions import read_version
from muster.subjects.images.versions import Version, choose, next_version


def version(name, excluded=False, regional=None, state="Completed", provisioning="Succeeded"):
    properties = {
        "publishingProfile": {
            "excludeFromLatest": excluded,
            "targetRegions": [{"name": "East US", "excludeFromLatest": regional}],
        },
        "replicationStatus": {"summary": [{"region": "East US", "state": state}]},
        "provisioningState": provisioning,
    }
    return read_version({"name": name, "properties": properties})


@pytest.mark.parametrize(
    ("newer", "latest", "remark"),
    [
        ({}, "2.0.0", ""),
        ({"excluded": True}, "1.0.0", ""),
        ({"regional": True}, "1.0.0", ""),
        ({"excluded": True, "regional": False}, "2.0.0", ""),
        ({"provisioning": "Deleting"}, "1.0.0", ""),
        ({"provisioning": "Failed"}, "1.0.0", ""),
        ({"state": "Failed"}, "1.0.0", "2.0.0 could not be copied to eastus"),
        ({"state": "Unknown"}, "1.0.0", "2.0.0 has not reached eastus yet"),
    ],
)
def test_latest_follows_the_gallerys_rules(newer, latest, remark):
    assert choose([version("1.0.0"), version("2.0.0", **newer)], "latest", "eastus") == (latest, remark)


def test_a_pin_may_name_an_excluded_version_but_not_one_that_is_elsewhere():
    versions = [version("1.0.0", excluded=True)]
    assert choose(versions, "1.0.0", "eastus") == ("1.0.0", "")
    assert choose(versions, "1.0.0", "westus") == (None, "1.0.0 is not published in westus")


def test_azures_own_examples_are_read(shared):
    def body(name):
        return json.loads((shared / f"samples/azure/rest/{name}.json").read_text())["responses"]["200"]["body"]

    assert choose([read_version(body("gallery-version-get-replication"))], "latest", "westus") == ("1.0.0", "")
    (listed,) = map(read_version, body("gallery-version-list")["value"])
    assert listed.is_offered("eastus") and listed.obstacle("eastus")


def test_a_new_version_is_the_highest_whatever_the_clock_says():
    now = datetime(2026, 1, 5, 9, 30)
    assert next_version(now, [Version("1.10.0")]) == "2026.105.93000"
    assert next_version(now, [Version("2026.105.93000"), Version("2027.1.9")]) == "2027.1.10"

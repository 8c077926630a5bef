import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster.errors import InputError
from muster.lab import LabHost
from muster.lab.model import GATEWAY, gpu_devices, next_address


@pytest.mark.parametrize("name", ["", ".", "..", "../up", "a/b", "-oProxyCommand", "two words", "a\n", "x" * 65])
def test_a_name_that_is_no_host_name_is_refused(name):
    with pytest.raises(InputError, match="cannot name a lab host"):
        LabHost(name)


@pytest.mark.parametrize("fields", [{"gpus": -1}, {"gpus": 129}, {"gpu_vendor": "intel"}])
def test_impossible_gpus_are_refused(fields):
    with pytest.raises(InputError, match="lab host one cannot have"):
        LabHost("one", **fields)


def test_device_nodes_follow_the_vendor():
    assert gpu_devices(LabHost("one")) == {}
    nvidia = gpu_devices(LabHost("one", 2))
    assert set(nvidia) == {"nvidia0", "nvidia1", "nvidiactl", "nvidia-uvm"}
    assert nvidia["nvidia1"] == (195, 1)
    assert set(gpu_devices(LabHost("one", 2, "amd"))) == {"dri/renderD128", "dri/renderD129", "kfd"}


@given(st.integers(0, 200_000))
def test_addresses_are_usable_and_not_reused_soon(issued):
    first, issued = next_address(issued, ())
    second, _ = next_address(issued, ())
    assert ipaddress.ip_address(first) in ipaddress.ip_network("198.18.0.0/16")
    assert first not in (second, GATEWAY, "198.18.255.255")


def test_a_taken_address_is_skipped():
    assert next_address(0, {"198.18.1.1", "198.18.1.2"}) == ("198.18.1.3", 3)

"""Other tests steer a stand-in from inside its process. A lab's is steered over TLS."""

import pytest

from muster.clouds.cyclecloud.standin.server import CycleCloudServer
from muster.errors import MusterError
from muster.lab.standin.control import Control
from muster.lab.standin.faults import Fault
from muster.lab.standin.launch import on_loopback


def test_commands_do_the_same_over_tls(tmp_path):
    with on_loopback(CycleCloudServer, tmp_path, {"password": "any"}) as direct:
        remote = Control(direct.port, direct.ca)
        remote.inject(Fault.DROP)
        assert remote.unspent() == direct.unspent() == [Fault.DROP]
        direct.heal()
        assert remote.unspent() == []
        for control in (direct, remote):
            with pytest.raises(MusterError, match="the stand-in failed"):
                control.evict("192.0.2.1")

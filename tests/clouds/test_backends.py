"""What `muster.backends.protocol` promises, checked for each real client against its stand-in over TLS."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module

import pytest

from muster.clouds.drivers import connect
from muster.clouds.pool import Pool
from muster.clouds.protocol import CloudError, VmState
from muster.lab.standin.control import ALWAYS
from muster.lab.standin.faults import Fault
from tests.support.stand_ins import REQUEST_FAULTS, WRITES, tls_folder

STARTUP = "#!/bin/sh\necho 'a \"quoted\" $word, # and more'\n"
POOLS = {
    "ethernet": Pool("work", "Standard_D4s_v5", "", spot=True),
    "infiniband": Pool("work", "Standard_HB120rs_v3", "", spot=True, groups={f"work-{n}": n // 4 for n in range(1, 8)}),
}


class Cloud:
    def __init__(self, backend, control, settings, pools, state):
        self.control, (self.pool, self.other) = control, pools
        self.connect = lambda: connect(backend, settings, state)
        self.backend = self.connect()

    def start(self, *nodes, pool=None):
        return self.backend.start(pool or self.pool, nodes, STARTUP)

    def until(self, condition):
        for _ in range(20):
            vms = self.backend.vms([self.pool, self.other])
            if condition(vms):
                return {vm.node: vm for vm in vms}
        pytest.fail(f"gave up: {vms}")

    def running(self, *nodes):
        wanted = sorted((node, VmState.RUNNING) for node in nodes)
        vms = self.until(lambda vms: sorted((vm.node, vm.state) for vm in vms) == wanted)
        assert sorted(machine.address for machine in self.control.machines()) == sorted(
            vm.address for vm in vms.values()
        )
        return vms

    def stop_all(self):
        assert self.backend.stop(self.backend.vms([self.pool, self.other])) == {}
        self.running()


@pytest.fixture(params=[(backend, kind) for backend in ("cyclecloud", "azure") for kind in POOLS], ids="-".join)
def cloud(request, tmp_path, tmp_path_factory):
    backend, kind = request.param
    bench = import_module(f"muster.clouds.{backend}.standin.bench").bench
    with bench(tls_folder(tmp_path_factory), [POOLS[kind], Pool("other", "Standard_D4s_v5", "")]) as parts:
        yield Cloud(backend, *parts, tmp_path)


def test_connecting_makes_no_request(cloud):
    cloud.control.requests()
    cloud.connect()
    assert cloud.control.requests() == []


def test_vms_start_with_their_startup_data_and_stop(cloud):
    assert cloud.start("work-1", "work-2", "work-5") == {}
    vms = cloud.running("work-1", "work-2", "work-5")
    assert {(vm.queue, vm.generation, vm.vm_size) for vm in vms.values()} == {
        ("work", cloud.pool.generation, cloud.pool.vm_size)
    }
    assert {machine.startup for machine in cloud.control.machines()} == {STARTUP}
    assert cloud.backend.stop([vms["work-2"]]) == {}
    left = cloud.running("work-1", "work-5")
    assert (left["work-1"], left["work-5"]) == (vms["work-1"], vms["work-5"])
    cloud.stop_all()


def test_a_node_that_is_started_again_keeps_its_one_vm(cloud):
    cloud.start("work-1")
    first = cloud.running("work-1")["work-1"]
    assert cloud.connect().start(cloud.pool, ["work-1", "work-2"], STARTUP) == {}
    assert cloud.running("work-1", "work-2")["work-1"] == first


def test_starts_side_by_side_give_each_node_a_vm(cloud):
    nodes = ["work-1", "work-2", "work-3"]
    with ThreadPoolExecutor() as threads:
        refused = list(threads.map(lambda node: cloud.connect().start(cloud.pool, [node], STARTUP), nodes))
    assert refused == [{}, {}, {}]
    cloud.running(*nodes)


def test_only_the_pools_that_are_asked_for_are_listed(cloud):
    cloud.start("work-1")
    cloud.start("other-1", pool=cloud.other)
    cloud.running("work-1", "other-1")
    assert [vm.node for vm in cloud.backend.vms([cloud.other])] == ["other-1"]


def test_stopping_nothing_or_what_is_gone_succeeds(cloud):
    cloud.start("work-1", "work-2")
    vms = cloud.running("work-1", "work-2")
    cloud.backend.stop([vms["work-1"]])
    cloud.running("work-2")
    assert cloud.backend.stop([vms["work-1"]]) == {}
    assert cloud.backend.stop([]) == {}
    cloud.running("work-2")


def test_a_later_vm_of_a_node_has_another_id(cloud):
    cloud.start("work-1")
    old = cloud.running("work-1")["work-1"]
    cloud.stop_all()
    cloud.start("work-1")
    assert cloud.running("work-1")["work-1"].id != old.id


def test_a_vm_keeps_the_generation_that_it_was_started_with(cloud):
    cloud.start("other-1", pool=cloud.other)
    cloud.running("other-1")
    larger = replace(cloud.other, disk_gb=256)
    assert cloud.start("other-2", pool=larger) == {}
    vms = cloud.running("other-1", "other-2")
    assert (vms["other-1"].generation, vms["other-2"].generation) == (cloud.other.generation, larger.generation)


def test_lack_of_quota_is_told_per_node_and_leaves_no_vm(cloud):
    cloud.control.inject(Fault.QUOTA, ALWAYS)
    refused = cloud.start("work-1", "work-2")
    assert sorted(refused) == ["work-1", "work-2"]
    assert all("quota" in reason.lower() for reason in refused.values())
    cloud.running()


def test_lack_of_capacity_shows_on_the_vm_which_can_be_deleted_and_started_again(cloud):
    cloud.control.inject(Fault.CAPACITY)
    cloud.start("work-1")
    failed = cloud.until(lambda vms: [vm.state for vm in vms] == [VmState.FAILED])["work-1"]
    assert "capacity" in failed.failure
    cloud.stop_all()
    assert cloud.start("work-1") == {}
    cloud.running("work-1")


def test_a_vm_that_never_boots_is_listed_and_can_be_deleted(cloud):
    cloud.control.inject(Fault.NEVER_BOOTS)
    assert cloud.start("work-1") == {}
    cloud.until(lambda vms: [(vm.node, vm.state) for vm in vms] == [("work-1", VmState.STARTING)])
    cloud.stop_all()


def test_an_evicted_vm_does_not_pass_for_running(cloud):
    cloud.start("work-1", "work-2")
    cloud.control.evict(cloud.running("work-1", "work-2")["work-1"].address)
    cloud.until(lambda vms: [vm.node for vm in vms if vm.state is not VmState.EVICTED] == ["work-2"])
    cloud.stop_all()


def test_a_refused_deletion_is_reported_and_can_be_repeated(cloud):
    cloud.start("work-1")
    vm = cloud.running("work-1")["work-1"]
    cloud.control.inject(Fault.STOP_ERROR, ALWAYS)
    assert list(cloud.backend.stop([vm])) == [vm.id]
    cloud.control.heal()
    cloud.stop_all()


@pytest.mark.parametrize("fault", REQUEST_FAULTS)
def test_a_write_that_goes_wrong_once_is_repeated_without_a_second_vm(cloud, fault):
    cloud.control.inject(fault, match=WRITES)
    assert cloud.start("work-1", "work-2") == {}
    cloud.running("work-1", "work-2")
    cloud.control.inject(fault, match=WRITES)
    cloud.stop_all()
    assert cloud.control.unspent() == []


def test_a_throttled_request_waits_as_long_as_the_cloud_asks(cloud, slept):
    cloud.control.inject(Fault.THROTTLE, match=WRITES)
    assert cloud.start("work-1") == {}
    assert 1 in slept


def test_a_listing_that_fails_is_an_error_and_never_empty(cloud):
    cloud.start("work-1")
    cloud.running("work-1")
    cloud.control.inject(Fault.SERVER_ERROR, ALWAYS, match="^GET .*(nodes|virtualMachines)")
    with pytest.raises(CloudError):
        cloud.backend.vms([cloud.pool])

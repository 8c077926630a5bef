"""A CycleCloud site that somebody else set up: its status reply, and a config.yml for it."""

from muster.clouds.vm_sizes import known_sizes

DECLARED = {"small": "Standard_D4s_v5", "mpi_16": "Standard_HB120-16rs_v2", "A100-big": "Standard_NC24ads_A100_v4"}
STALE = "k80-old"

REAL_STATUS = "samples/cyclecloud/status/status-issue-991.json"
REAL_DECLARED = {
    "test_d4": "Standard_D4s_v5",
    "ibtest_16": "Standard_HB120-16rs_v2",
    "nc24ads-A100-v4-high": "Standard_NC24ads_A100_v4",
}
REAL_STALE = "nc24-high"


def _spec(name, order):
    project, spec, version = name.rpartition("/")[2].split(":")
    return {f"{project}:{spec}": {"Name": name, "Project": project, "Spec": spec, "Version": version, "Order": order}}


def array(name, size, active=0, slurm=None, **attributes):
    vm = known_sizes()[size.lower()]
    record = {
        "Extends": "base",
        **dict.fromkeys(("State", "Status", "TargetState"), "Activated"),
        "Azure": {"MaxScalesetSize": 100},
        "Credentials": "campus",
        "Region": "westeurope",
        "SubnetId": "hpc/net/nodes",
        "MachineType": size,
        "ImageName": "almalinux:almalinux-hpc:8-hpc-gen2:latest",
        "MaxCount": 4,
        "PhaseMap": {"NodeArrayActivation": {"StartTime": {"$date": "2024-03-01T09:00:00.000+00:00"}}},
        "Volumes": {"boot": {"Name": "boot", "Size": 96}},
        "ClusterInitSpecs": _spec("site:tools:1.2.0", 1007) | _spec("cyclecloud/slurm:execute:3.0.12", 1001),
        "Configuration": {
            "slurm": {"autoscale": True, "partition": name, "hpc": False, "user": {"uid": 4400}} | (slurm or {}),
            "cyclecloud": {"mounts": {"home": {"address": "192.0.2.9", "mountpoint": "/home", "options": "rw,hard"}}},
        },
    }
    machine = {"vcpuCount": vm.cpus, "pcpuCount": vm.cpus // vm.threads_per_core, "gpuCount": vm.gpus}
    bucket = {
        "definition": {"machineType": size},
        "quotaCount": 20,
        "activeCount": active,
        "virtualMachine": machine | {"memory": vm.memory / 1024},
    }
    return {"name": name, "nodearray": record | attributes, "buckets": [bucket]}


def status(*more):
    """Three queues, a login array with a node, and a stale array with a node."""
    arrays = [array(name, size, slurm={"default_partition": name == "small"}) for name, size in DECLARED.items()]
    login = array(
        "login", "Standard_D4s_v5", active=1, Configuration={"autoscale": {"enabled": False}, "slurm": {"hpc": False}}
    )
    return {"state": "Started", "nodearrays": [*arrays, login, array(STALE, "Standard_NC24", active=1), *more]}


def queue(name, size="Standard_D4s_v5", **more):
    return {"name": name, "backend": "cyclecloud", "vm_size": size, "max_nodes": 4, **more}


def config(queues=DECLARED, **cyclecloud):
    section = {
        "url": "https://cyclecloud.example.org",
        "username": "admin",
        "password": {"env": "CC_PASSWORD"},
        "region": "westeurope",
        "subnet": "hpc/net/nodes",
    }
    declared = [queue(name, size) for name, size in queues.items()]
    return {"name": "campus", "controller": "ctl", "cyclecloud": section | cyclecloud, "queues": declared}

"""CycleCloud's node records, which have no published schema. Whatever is not known to be off counts as live."""

from muster.clouds.cyclecloud.api.client import Record
from muster.clouds.protocol import Vm, VmState


def is_off(node: Record) -> bool:
    return node.get("Status") in (None, "Off", "Terminated") and node.get("TargetState") != "Started"


def is_kept_alive(node: Record) -> bool:
    return str(node.get("KeepAlive")).lower() == "true"


def generation(node: Record) -> str:
    own = (node.get("Configuration") or {}).get("muster") or {}
    return str(own.get("generation", ""))


def array_of(node: Record) -> str:
    """In lower case, as CycleCloud ignores case."""
    return str(node.get("Template", "")).lower()


def as_vm(node: Record, queue: str) -> Vm:
    state = _state(node)
    return Vm(
        id=node.get("NodeId", ""),
        queue=queue,
        node=node["Name"],
        state=state,
        address=node.get("PrivateIp") or "",
        generation=generation(node),
        vm_size=node.get("MachineType") or "",
        image=node.get("ImageName") or "",
        failure=(node.get("StatusMessage") or "CycleCloud gives no reason") if state is VmState.FAILED else "",
        keep=is_kept_alive(node),
    )


def _state(node: Record) -> VmState:
    status = node.get("Status")
    if node.get("TargetState") == "Terminated" or status == "Terminating":
        return VmState.STOPPING
    if status == "Deallocated":
        return VmState.EVICTED
    if status == "Failed":
        return VmState.FAILED
    return VmState.RUNNING if status == "Ready" and node.get("PrivateIp") else VmState.STARTING

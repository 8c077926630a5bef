"""From CycleCloud's replies to a Status."""

from collections.abc import Sequence

from muster.clouds.cyclecloud.api.client import Client, Record
from muster.clouds.cyclecloud.api.nodes import array_of, is_kept_alive, is_off
from muster.clouds.cyclecloud.attributes import from_record
from muster.clouds.cyclecloud.status import LiveArray, Node, Status
from muster.clouds.protocol import CloudError

_NO_LIMIT = {"MaxCount": ("maxCount", 10_000), "MaxCoreCount": ("maxCoreCount", 1_000_000)}
"""For each of a cluster's limits: its field in the status, and what that shows when no limit is set."""


def read(client: Client) -> Status:
    reply = client.status()
    if reply is None:
        return Status()
    try:
        return _status(reply, client.nodes())
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise CloudError(f"CycleCloud at {client.url} sent a status that is not whole ({error!r})") from None


def _status(reply: Record, nodes: Sequence[Record]) -> Status:
    arrays = [_array(entry, nodes) for entry in reply["nodearrays"]]
    return Status(
        exists=True,
        started=(reply.get("targetState") or reply.get("state")) == "Started",
        arrays={array.name.lower(): array for array in arrays},
        limits={key: reply[field] for key, (field, usual) in _NO_LIMIT.items() if reply.get(field, usual) != usual},
        running=tuple(_node(node) for node in nodes if not is_off(node)),
    )


def _array(entry: Record, nodes: Sequence[Record]) -> LiveArray:
    name, buckets = entry["name"], entry["buckets"]
    if not entry["nodearray"]:
        raise ValueError(f"{name} has no attributes")
    return LiveArray(
        name,
        from_record(entry["nodearray"]),
        activated=all(bucket.get("invalidReason") != "NotActivated" for bucket in buckets),
        capacity=sum(bucket["maxCount"] for bucket in buckets),
        active_count=sum(bucket["activeCount"] for bucket in buckets),
        nodes=tuple(_node(node) for node in nodes if array_of(node) == name.lower()),
    )


def _node(node: Record) -> Node:
    return Node(node["Name"], node.get("NodeId", ""), is_off(node), is_kept_alive(node))

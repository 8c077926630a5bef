"""Whether the region has the VM sizes, and the subscription the quota."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from muster.clouds.azure.survey import Offer, Sku, plain
from muster.clouds.config import vm_options
from muster.config.problems import suggestion
from muster.plan.model import Plan
from muster.site.model import Queue


@dataclass(frozen=True)
class Demand:
    who: str
    size: str
    count: int = 1
    spot: bool = False
    now: bool = False
    """The VMs are made in this run. A queue's only may be, and so can share quota with others."""

    @classmethod
    def of(cls, queue: Queue) -> "Demand":
        assert queue.vm_size
        return cls(f"the queue {queue.name}", queue.vm_size.name, len(queue.nodes), vm_options(queue).spot)

    def __str__(self) -> str:
        return f"{self.count} x {self.size}{' spot' if self.spot else ''}"


def check(demands: Iterable[Demand], offer: Offer) -> Plan:
    errors, notes = [], []
    asked: dict[str, dict[Demand, int]] = defaultdict(dict)
    for demand in demands:
        sku = offer.sizes.get(demand.size.lower())
        if problem := _unusable(demand, sku, offer):
            errors.append(f"{demand.who}: {problem}")
        elif sku:
            for row in ("lowPriorityCores",) if demand.spot else (sku.family, "cores"):
                asked[row][demand] = sku.cores * demand.count
    for row, cores in asked.items():
        if not (quota := offer.quota.get(plain(row))):
            continue
        name, free = f"the quota {row!r} in {offer.region}", quota.limit - quota.used
        at_once = {demand: count for demand, count in cores.items() if demand.now}
        too_large = [demand for demand, count in cores.items() if count > quota.limit and not demand.now]
        for demand in too_large:
            fit = quota.limit * demand.count // cores[demand]
            remedy = f"set max_nodes to {fit} or less" if fit else "choose another size"
            errors.append(
                f"{demand.who} needs {cores[demand]} vCPUs for {demand}, and {name} is {quota.limit}; "
                f"{remedy}, or ask Azure for more"
            )
        if sum(at_once.values()) > free:
            errors.append(f"{_who(at_once)}: {sum(at_once.values())} vCPUs are needed, and {name} has {free} left")
        elif not too_large and sum(cores.values()) > free:
            notes.append(f"{_who(cores)} may ask for {sum(cores.values())} vCPUs, and {name} has {free} left just now")
    return Plan(errors=tuple(errors), notes=tuple(notes))


def _who(demands: Iterable[Demand]) -> str:
    return " and ".join(demand.who for demand in demands)


def _unusable(demand: Demand, sku: Sku | None, offer: Offer) -> str:
    if sku is None:
        remedy = suggestion(demand.size, (known.name for known in offer.sizes.values()), "")
        return f"{offer.region} has no size {demand.size}; choose another size or region{remedy and f': {remedy}'}"
    if sku.barred:
        return f"this subscription cannot use {sku.name} in {offer.region} ({sku.barred}); choose another, or ask Azure"
    if demand.spot and not sku.spot:
        return f"Azure has no spot VMs of {sku.name}; remove spot, or choose another size"
    return ""

"""VM sizes and quota. Every region offers the same, and the regions share one quota."""

from collections import Counter
from collections.abc import Iterable

from muster.clouds.azure.names import Json
from muster.clouds.azure.standin.refusal import Refusal
from muster.clouds.vm_sizes import known_sizes
from muster.site.model import VmSize

AMPLE = 10_000_000


class Catalog:
    def __init__(self) -> None:
        self.sizes = dict(known_sizes())
        self.restricted: set[str] = set()
        self.limits: dict[str, int] = {}
        self.used: Counter[str] = Counter()

    def size(self, name: str, region: str) -> VmSize:
        if name.lower() not in self.sizes:
            raise Refusal(400, "InvalidParameter", f"The value {name} provided for the VM size is not valid.")
        if name.lower() in self.restricted:
            raise Refusal(409, "SkuNotAvailable", f"The requested size {name} is not available in location '{region}'.")
        return self.sizes[name.lower()]

    def check_room(self, size: VmSize, spot: bool, count: int) -> None:
        for row, cores in quota_use(size, spot).items():
            if self.used[row] + cores * count > self.limits.get(row, AMPLE):
                raise over_quota(row)

    def skus(self, region: str) -> list[Json]:
        disk = {"resourceType": "disks", "name": "Premium_LRS", "locations": [region]}
        return [disk, *(self._sku(size, region) for size in self.sizes.values())]

    def usages(self) -> Iterable[Json]:
        for row in dict.fromkeys(("cores", "lowPriorityCores", *(size.family for size in self.sizes.values()))):
            name = {"value": row, "localizedValue": row}
            yield {"unit": "Count", "name": name, "currentValue": self.used[row], "limit": self.limits.get(row, AMPLE)}

    def _sku(self, size: VmSize, region: str) -> Json:
        capabilities = {
            "vCPUs": size.cpus,
            "vCPUsPerCore": size.threads_per_core,
            "MemoryGB": size.memory / 1024,
            "RdmaEnabled": size.infiniband,
            "LowPriorityCapable": not size.name.startswith("Standard_B"),
        }
        barred = {"type": "Location", "values": [region], "reasonCode": "NotAvailableForSubscription"}
        return {
            "resourceType": "virtualMachines",
            "name": size.name,
            "family": size.family,
            "locations": [region],
            "capabilities": [{"name": name, "value": str(value)} for name, value in capabilities.items()],
            "restrictions": [barred] if size.name.lower() in self.restricted else [],
        }


def quota_use(size: VmSize, spot: bool) -> Counter[str]:
    return Counter(dict.fromkeys(("lowPriorityCores",) if spot else ("cores", size.family), size.cpus))


def over_quota(row: str) -> Refusal:
    message = f"Operation could not be completed as it results in exceeding approved {row} Cores quota."
    return Refusal(409, "OperationNotAllowed", message)

"""Resource groups and network resources. Nothing here filters or routes the lab's packets."""

from collections.abc import Iterable

from muster.clouds.azure.names import FIREWALL, GROUP, NAT, NETWORK, NIC, PUBLIC_IP, SCALE_SET, Json
from muster.clouds.azure.standin.refusal import Refusal
from muster.clouds.azure.standin.store import Kind, Operation, Query, Resource, references
from muster.text import name_of


class Groups(Kind):
    type = GROUP


class _Referenced(Kind):
    def check_removal(self, resource: Resource) -> None:
        parts = {item.id.lower() for item in (resource, *self.store.under(resource.id))}
        for user in self.store.resources.values():
            if user.id.lower() not in parts and parts & {name.lower() for name in references(user.body)}:
                raise Refusal(400, "InUseCannotBeDeleted", f"{resource.name} is in use by {user.id}.")


class Networks(_Referenced):
    type = NETWORK

    def create(self, resource: Resource) -> Operation | None:
        for subnet in resource.properties.get("subnets", ()):
            self.store.add(Resource(f"{resource.id}/subnets/{subnet['name']}", subnet))
        return None


class Subnets(_Referenced):
    type = f"{NETWORK}/subnets"


class Firewalls(_Referenced):
    type = FIREWALL


class Gateways(_Referenced):
    type = NAT


class PublicAddresses(_Referenced):
    type = PUBLIC_IP

    def view(self, resource: Resource, query: Query) -> Json:
        """A lab host has one address, which stands for both."""
        view = super().view(resource, query)
        users = (nic for nic in self.store.of_type(NIC) if resource.id in references(nic.body))
        view["properties"]["ipAddress"] = next((nic.machine.address for nic in users if nic.machine), "192.0.2.1")
        return view


class Interfaces(_Referenced):
    type = NIC

    def view(self, resource: Resource, query: Query) -> Json:
        view = super().view(resource, query)
        address = {"privateIPAddress": resource.machine.address} if resource.machine else {}
        view["properties"]["ipConfigurations"] = [
            item | {"properties": item["properties"] | address} for item in resource.properties["ipConfigurations"]
        ]
        if vm := resource.private.get("vm"):
            view["properties"] |= {"virtualMachine": {"id": vm}, "primary": True}
        return view


class InstanceInterfaces(Interfaces):
    type = f"{SCALE_SET}/virtualMachines/networkInterfaces"


class SetInterfaces(Interfaces):
    type = f"{SCALE_SET}/networkInterfaces"

    def select(self, path: str, query: Query) -> Iterable[Resource]:
        inside = self.store.under(path.removesuffix(f"/{name_of(path)}"))
        return (item for item in inside if "/networkInterfaces/" in item.id)

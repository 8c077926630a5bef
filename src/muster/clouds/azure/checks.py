"""What Azure would refuse, or Muster could not do there."""

import ipaddress
import re
from collections.abc import Iterator

from muster.clouds.azure.config import Azure, Bootstrap, Credential, azure_of, azure_options
from muster.clouds.azure.images import checks as image_checks
from muster.clouds.azure.names import is_azure_image
from muster.clouds.config import vm_options
from muster.config.problems import KeyPath, Problem
from muster.site.checks.common import with_paths
from muster.site.model import Cluster, Queue
from muster.subjects.images.config import images_of

_NEEDS = {"service_principal": ("tenant", "client_id", "secret"), "workload_identity": ("tenant", "client_id")}
_MAY_HAVE = {"cli": ("tenant",), "workload_identity": ("token_file",), "managed_identity": ("client_id",)}
_RESERVED_USERS = re.compile(
    r"root|admin[12]?|administrator|user[1-5]?|test[1-3]?|guest|owner|backup|console|server|sys"
)
_FABRIC = ipaddress.IPv4Network("172.16.0.0/16")
_LARGEST_SET = 1000
_LARGEST_GROUP = 300


def check(cluster: Cluster) -> Iterator[Problem]:
    azure = azure_of(cluster)
    yield from image_checks.check(cluster)
    if azure is None:
        return
    for path, queue in with_paths(cluster, cluster.cloud_queues):
        if queue.config.backend == "azure":
            yield from _queue(cluster, azure, queue, path)
    yield from _credential(azure.credential, ("azure", "credential"))
    if azure.controller_credential:
        yield from _credential(azure.controller_credential, ("azure", "controller_credential"))
    if azure.bootstrap:
        yield from _bootstrap(cluster, azure, azure.bootstrap)
        yield from _hosts(cluster)


def _credential(credential: Credential, path: KeyPath) -> Iterator[Problem]:
    needs = _NEEDS.get(credential.kind, ())
    for key in needs:
        if getattr(credential, key) is None:
            yield Problem((*path, key), f"required for kind: {credential.kind}; add it")
    for key in sorted(credential.model_fields_set - {"kind", *needs, *_MAY_HAVE.get(credential.kind, ())}):
        yield Problem((*path, key), f"not used by kind: {credential.kind}; remove it, or change the kind")


def _queue(cluster: Cluster, azure: Azure, queue: Queue, path: KeyPath) -> Iterator[Problem]:
    config = vm_options(queue)
    if not (azure.subnet or azure.bootstrap or azure_options(queue).subnet):
        yield Problem(("azure", "subnet"), "required; name an existing subnet, or add bootstrap: to have one made")
    declared = {image.name: image.id for image in images_of(cluster)}
    image = declared.get((config.image or "").partition("@")[0], config.image)
    if image and not is_azure_image(image):
        remedy = "use a name under images:, an image's id, or publisher:offer:sku:version"
        yield Problem((*path, "image"), f"{image[:80]!r} names no Azure image; {remedy}")
    if config.spot and (config.vm_size or "").lower().startswith("standard_b"):
        yield Problem((*path, "spot"), "Azure has no spot VMs of the B sizes; choose another size")
    if not queue.placement_groups and len(queue.nodes) > _LARGEST_SET:
        yield Problem(
            (*path, "max_nodes"), f"a scale set holds {_LARGEST_SET} VMs; lower the limit, or split the queue"
        )
    if any(len(group) > _LARGEST_GROUP for group in queue.placement_groups):
        message = f"a placement group holds 100 VMs, or {_LARGEST_GROUP} after a support request; lower it"
        yield Problem((*path, "placement_group_size"), message)
    if re.search(r"(?i)[^a-z0-9]pg\d+$", queue.name):
        yield Problem((*path, "name"), "Muster names placement groups' scale sets NAME-pg1; end it otherwise")


def _bootstrap(cluster: Cluster, azure: Azure, bootstrap: Bootstrap) -> Iterator[Problem]:
    path: KeyPath = ("azure", "bootstrap")
    key = cluster.assets.get(bootstrap.public_key, b"").strip()
    if key and not re.fullmatch(rb"ssh-(rsa|ed25519) [A-Za-z0-9+/=]+( [ -~]*)?", key):
        message = f"{bootstrap.public_key} is not one RSA or Ed25519 public key; name the key's .pub file"
        yield Problem((*path, "public_key"), message)
    if "0.0.0.0/0" in bootstrap.ssh_from:
        yield Problem((*path, "ssh_from"), "0.0.0.0/0 opens SSH to the whole internet", "warning")
    if bootstrap.image and not is_azure_image(bootstrap.image):
        yield Problem((*path, "image"), "names no Azure image; use an image's id, or publisher:offer:sku:version")
    space = ipaddress.IPv4Network(bootstrap.address_space)
    if azure.subnet and "address_space" in bootstrap.model_fields_set:
        yield Problem((*path, "address_space"), "not used, since subnet names a network that exists; remove one")
    elif space.overlaps(_FABRIC):
        yield Problem((*path, "address_space"), f"InfiniBand reserves {_FABRIC}; choose another range")
    elif space.prefixlen > 27:
        yield Problem((*path, "address_space"), "too small; give at least a /27")
    if not (bootstrap.identity or azure.controller_credential):
        yield Problem((*path, "identity"), "the controller could not sign in; add azure.controller_credential")


def _hosts(cluster: Cluster) -> Iterator[Problem]:
    config = cluster.config
    if _RESERVED_USERS.fullmatch(config.ssh.user or ""):
        yield Problem(("ssh", "user"), f"Azure refuses the login name {config.ssh.user}; choose another")
    if config.ssh.port not in (None, 22):
        yield Problem(("ssh", "port"), "the VMs that bootstrap makes listen on port 22; remove it")
    for kind, hosts in (("controller", config.controller), ("login", config.login)):
        for host in hosts:
            if not re.fullmatch(r"[A-Za-z0-9-]*[A-Za-z0-9]", host):
                yield Problem((kind,), f"{host} cannot name an Azure VM; use letters, digits and inner hyphens")
            if host in cluster.addresses:
                yield Problem(("addresses",), f"Azure gives {host} its address; remove it here")

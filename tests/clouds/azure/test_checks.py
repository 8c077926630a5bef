import json

import pytest

from muster.clouds.azure.settings import connection, secrets
from muster.config.problems import ConfigError
from muster.render.facts import Facts
from muster.site.load import load

PRINCIPAL = {"kind": "service_principal", "tenant": "t", "client_id": "c", "secret": {"env": "AZURE_SECRET"}}
BOOTSTRAP = {"ssh_from": "203.0.113.7", "public_key": "id.pub"}
FILES = {"id.pub": b"ssh-ed25519 AAAAC3 ada@laptop\n", "id": b"-----BEGIN OPENSSH PRIVATE KEY-----\nb3Blbn\n"}


def cluster(azure=(), queue=(), **top):
    section = {
        "subscription": "s",
        "resource_group": "hpc",
        "region": "EastUS",
        "subnet": "net/main/nodes",
        **dict(azure),
    }
    work = {"name": "work", "backend": "azure", "vm_size": "Standard_D4s_v5", "max_nodes": 2, **dict(queue)}
    config = {"name": "sky", "controller": "ctl", "azure": section, "queues": [work], **top}
    return load(json.dumps(config).encode(), read_file=FILES.__getitem__).clusters[0]


def bootstrap(**changes):
    return {"subnet": None, "bootstrap": BOOTSTRAP | changes}


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"azure": {"subnet": None}}, "azure.subnet: required"),
        ({"azure": {"subnet": "nodes"}}, "use resource-group/network/subnet"),
        ({"azure": {"subscription": "a/../b"}}, "azure.subscription: 'a/../b' is not allowed"),
        ({"azure": {"endpoint": "http://management.example.org"}}, "use an https URL"),
        ({"azure": {"tags": {"Muster-Cluster": "other"}}}, "'Muster-Cluster' is not allowed"),
        ({"azure": {"credential": {"kind": "default"}}}, "azure.credential.kind"),
        ({"azure": {"credential": PRINCIPAL | {"tenant": None}}}, "tenant: required for kind: service_principal"),
        ({"azure": {"credential": PRINCIPAL | {"secret": "hunter2"}}}, "a secret does not belong in this file"),
        ({"azure": {"credential": PRINCIPAL | {"kind": "cli"}}}, "secret: not used by kind: cli"),
        ({"queue": {"image": "ubuntu"}}, "queues[0].image"),
        ({"queue": {"vm_size": "Standard_B2s", "spot": True}}, "no spot VMs of the B sizes"),
        ({"queue": {"max_nodes": 1001}}, "a scale set holds 1000 VMs"),
        ({"queue": {"max_nodes": 400, "placement_group_size": 301}}, "a placement group holds 100 VMs"),
        ({"queue": {"name": "hb-pg1"}}, "queues[0].name: Muster names placement groups"),
        ({"azure": bootstrap(ssh_from=[])}, "azure.bootstrap.ssh_from"),
        ({"azure": bootstrap(ssh_from="203.0.113.7/24")}, "has host bits set"),
        ({"azure": bootstrap(public_key="id")}, "id is not one RSA or Ed25519 public key"),
        ({"azure": bootstrap(address_space="172.16.0.0/12")}, "InfiniBand reserves 172.16.0.0/16"),
        ({"azure": bootstrap(identity=False)}, "add azure.controller_credential"),
        ({"azure": bootstrap(), "ssh": {"user": "admin"}}, "Azure refuses the login name admin"),
        ({"azure": bootstrap(), "login": "log_in"}, "log_in cannot name an Azure VM"),
        ({"azure": bootstrap(), "addresses": {"ctl": "192.0.2.1"}}, "Azure gives ctl its address"),
    ],
)
def test_bad_input_is_refused_by_name(given, said):
    with pytest.raises(ConfigError) as raised:
        cluster(**given)
    assert said in str(raised.value)
    assert "hunter2" not in str(raised.value) and "b3Blbn" not in str(raised.value)


@pytest.mark.parametrize(
    ("azure", "kind"),
    [
        ({}, "managed_identity"),
        ({"credential": PRINCIPAL}, "service_principal"),
        ({"credential": PRINCIPAL, **bootstrap()}, "managed_identity"),
        ({"controller_credential": PRINCIPAL, **bootstrap()}, "service_principal"),
    ],
)
def test_the_controller_gets_a_secret_only_if_it_signs_in_with_one(azure, kind):
    found = cluster(azure)
    facts = Facts(secrets=dict.fromkeys(secrets(found), b"hunter2"))
    credential = connection(found, facts).settings["credential"]
    assert (credential["kind"], credential["secret"]) == (kind, "hunter2" if kind == "service_principal" else "")

"""When an image is built, and with what."""

import json
import time
from base64 import b64decode
from dataclasses import replace

import pytest

from muster.errors import InputError
from muster.plan.model import Phase, Step
from muster.run.lock import LEASE, is_dead, new_holder
from muster.slurm.version import SlurmVersion
from muster.subjects.images.plan import node_images
from muster.subjects.images.recipe import obstacle, recipe
from plugins.module_utils import controller_state

NODE = {"name": "node", "base": "debian-13", "scripts": "a.sh", "roles": "site"}
PRIVATE = {"slurm": {"repository": {"url": "https://me:hunter2@repo.example.org/slurm", "trusted": True}}}


@pytest.fixture
def built(local):
    (local.folder / "site/tasks").mkdir(parents=True)
    (local.folder / "site/tasks/main.yml").write_text("[]")
    (local.folder / "a.sh").write_text("#!/bin/sh\n")
    local.declare(NODE)
    local.on_disk("node", "1.0.0", local.recipe().fingerprint)
    return local


def reasons(site, **arguments):
    return [step.reason for step in site.plan(**arguments).steps]


@pytest.mark.parametrize(
    ("image", "site", "reason"),
    [
        ({"packages": "htop"}, {}, "its packages"),
        ({"gpu": "nvidia"}, {}, "its GPU driver"),
        ({"tests": "a.sh"}, {}, "its tests"),
        ({"formats": ["qcow2", "rootfs"]}, {}, "its form"),
        ({"mirror": "http://mirror.example.org/debian"}, {}, "its base"),
        ({}, {"cgroup": {"MaxRAMPercent": 90}}, "the node's roles or their settings"),
    ],
)
def test_the_plan_says_what_changed(built, image, site, reason):
    built.declare(NODE | image, **site)
    assert reasons(built) == [f"since 1.0.0, {reason} changed"]


@pytest.mark.parametrize(("file", "reason"), [("a.sh", "its scripts"), ("site/tasks/main.yml", "its own roles")])
def test_an_edited_file_counts(built, file, reason):
    (built.folder / file).write_text("#!/bin/sh\n# edited\n")
    built.declare(NODE)
    assert reasons(built) == [f"since 1.0.0, {reason} changed"]


@pytest.mark.parametrize(
    "site",
    [
        {},
        {"users": [{"name": "ada"}], "addresses": {"ctl": "192.0.2.9"}, "configless": True},
        {"queues": [{"name": "other", "nodes": "m[1-9]"}], "slurm": {"SlurmdTimeout": 99}},
        {"packages": {"proxy": "http://proxy.example.org:3128"}},
    ],
)
def test_what_a_node_gets_as_it_joins_builds_nothing(built, site):
    built.declare(NODE | {"keep": 5, "timeout": "1h"}, **site)
    assert built.steps() == []


def test_a_lost_disk_is_built_again(built):
    (built.folder / "images/sky-node/1.0.0/disk.qcow2").unlink()
    assert built.steps() == [("build-image", "node")]


def test_rebuild_builds_once_and_names_a_slip(built):
    assert reasons(built, rebuild="node") == ["--rebuild asks for it"]
    assert not node_images.plan(
        replace(built.plan_context(rebuild="all"), done=(Step("build-image", "node", ""),))
    ).work
    assert "did you mean node?" in built.plan(rebuild="nod").errors[0]


def test_a_build_follows_deletions_and_holds_the_lock_for_its_whole_timeout(built):
    (work,) = built.plan(rebuild="node").work
    assert work.phase > Phase.AFTER_DELETE
    assert work.stages[0].operations == ({"op": "hold_lock", "seconds": 7200},)


def test_local_versions_are_pruned_to_the_count(built):
    built.declare(NODE | {"keep": 2})
    for version in ("0.9.0", "0.10.0"):
        built.on_disk("node", version, "older")
    built.carry_out()
    assert sorted(path.name for path in (built.folder / "images/sky-node").iterdir()) == ["0.10.0", "1.0.0"]


def test_an_image_that_could_not_join_is_refused_before_it_is_built(local):
    local.declare({"name": "node", "base": "debian-12"})
    plan = local.plan()
    assert not plan.work and "Slurm 22.05, which cannot join the controller's 24.11" in plan.errors[0]
    local.declare({"name": "node", "base": "debian-13"})
    assert "cannot join" in obstacle(local.cluster, local.cluster.config.images[0], SlurmVersion(22, 5))


def test_no_secret_of_the_site_goes_into_a_build_and_a_repositorys_is_taken_out_again(built):
    registries = [{"host": "r.example.org", "username": "me", "password": {"env": "X"}}]
    files = [{"path": "/etc/site.key", "source": "a.sh"}]
    built.declare(NODE, containers={"registries": registries, "registry_group": "users"}, packages=PRIVATE, files=files)
    facts = replace(built.plan_context().facts, secrets={"munge": b"KEY", "registry-r.example.org": b"PASSWORD"})
    job = recipe(built.cluster, built.cluster.config.images[0], facts, {}, None).job()
    written = {file["path"]: file for _, state in job["node"] for file in (*state["files"], *state["sources"])}
    assert not {"/etc/munge/munge.key", "/etc/muster/registries.json", "/etc/site.key"} & written.keys()
    assert [path for path, file in written.items() if b"hunter2" in b64decode(file["content"])] == job["build_only"]
    assert len(job["fingerprint"]) <= 256 and json.dumps(job)


@pytest.mark.parametrize(
    ("image", "more", "said"),
    [
        ({}, {}, "say what it is"),
        ({"base": "debian13"}, {}, "did you mean debian-13?"),
        ({"id": "a:b:c:d", "packages": "htop"}, {}, "no meaning for an image that exists already"),
        ({"base": "debian-13", "builder": "azure"}, {}, "set azure.gallery"),
        ({"base": "debian-13", "vm_size": "x"}, {}, "no meaning for the local builder"),
        ({"base": "debian-13", "timeout": "unlimited"}, {}, "from 1s to 24h"),
        ({"base": "debian-13", "scripts": "config.yml"}, {}, "must begin with a line such as #!/bin/sh"),
        ({"base": "debian-13", "gpu": "amd", "kernel": "cloud"}, {}, "no driver for AMD"),
        ({"base": "docker://debian:13"}, {}, "add containers: true"),
        ({"base": "docker://me:pw@example.org/a"}, {"containers": True}, "with no login"),
        ({"definition": "config.yml", "files": "/etc/hostname"}, {"containers": True}, "must lie in or below"),
    ],
)
def test_bad_images_are_named(local, image, more, said):
    with pytest.raises(InputError, match=r"config.yml:\d+: images\[0\]") as error:
        local.declare({"name": "x", **image}, **more)
    assert said in str(error.value)


@pytest.mark.parametrize(
    ("boots", "said"),
    [
        ("disk", "only as a local disk"),
        ("node@1.2", "not a version"),
        ("urn@1.0.0", "no versions"),
        ("nod@1.0.0", "node?"),
    ],
)
def test_bad_choices_of_a_queue_are_named(cloud, boots, said):
    node = {"name": "node", "base": "debian-13"}
    with pytest.raises(InputError, match=r"queues\[0\].image") as error:
        cloud.declare(node, node | {"name": "disk", "builder": "local"}, {"name": "urn", "id": "a:b:c:d"}, boots=boots)
    assert said in str(error.value)


def test_a_folder_that_is_no_role_is_named(local):
    local.declare({"name": "node", "base": "debian-13", "roles": "absent"})
    with pytest.raises(InputError, match="absent is not a role"):
        local.plan()


def test_a_held_lock_does_not_lapse_before_the_build_must_have_ended(tmp_path, monkeypatch):
    lock, holder = tmp_path / "apply.json", new_holder("a", 1) | {"machine": "elsewhere"}
    monkeypatch.setattr(controller_state, "LOCK", str(lock))
    lock.write_text(json.dumps(holder))
    controller_state.renew_lock(holder, 7200)
    now = time.time()
    for later, dead in ((7200, False), (7200 + LEASE + 60, True)):
        monkeypatch.setattr(time, "time", lambda later=later: now + later)
        assert is_dead(controller_state.read_lock()) == dead

import json
import os

import pytest

from muster.lab.standin.launch import running_in

pytestmark = pytest.mark.skipif(not os.environ.get("MUSTER_LONG"), reason="slow; set MUSTER_LONG=1")

DEFINITION = """\
Bootstrap: scratch

%setup
    mkdir "$APPTAINER_ROOTFS/bin"
    cp /usr/bin/busybox "$APPTAINER_ROOTFS/bin"
    for name in sh cat grep; do ln -s busybox "$APPTAINER_ROOTFS/bin/$name"; done

%files
    data/greeting /given

%post
    cat /given >/greeting
"""


def test_an_admins_role_runs_in_the_image_and_leaves_no_ansible(site):
    task = {"ansible.builtin.copy": {"dest": "/etc/from-role", "content": "in {{ muster_image }}", "mode": "0644"}}
    site.path.with_name("motd").joinpath("tasks").mkdir(parents=True, exist_ok=True)
    site.path.with_name("motd").joinpath("tasks/main.yml").write_text(json.dumps([task]))
    with site.editing() as config:
        config["images"] = [{"name": "node", "base": "debian-12", "infiniband": "false", "roles": "motd"}]

    site.muster("images")

    built = max((site.lab.state_dir / "images/sky-node").glob("*/manifest.json"), key=os.path.getmtime)
    assert built.with_name("rootfs").joinpath("etc/from-role").read_text() == "in node"
    assert "ansible-core" not in json.loads(built.read_text())["packages"]


def test_a_sif_is_built_once_and_placed_and_an_image_that_left_the_file_leaves_the_gallery(site):
    site.path.with_name("box.def").write_text(DEFINITION)
    site.path.with_name("box.sh").write_text("#!/bin/sh\ngrep hello /greeting\n")
    site.path.with_name("data").mkdir(exist_ok=True)
    (site.path.with_name("data") / "greeting").write_text("hello\n")
    with site.editing() as config:
        config |= {"containers": "true", "packages": {"extra": ["busybox-static"]}, "queues": config["queues"][:1]}
        config["images"] = [{"name": "box", "definition": "box.def", "files": "data/greeting", "tests": "box.sh"}]

    assert "build-image box" in site.apply("--allow-mass-removal").output

    site.await_state(site.submit("apptainer exec /srv/containers/box.sif grep hello /greeting"), "COMPLETED")
    assert not [item for item in running_in(site.lab, "azure").command("resources") if "/images/" in item["id"]]
    assert site.plan()["steps"] == []

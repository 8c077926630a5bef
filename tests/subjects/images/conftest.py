import json
from dataclasses import replace

import pytest
import yaml

from muster.clouds.azure.standin.cloud import AzureStandIn
from muster.clouds.azure.standin.rehearsal import redirected
from muster.lab.standin.launch import on_loopback
from muster.plan.context import PlanContext
from muster.plan.local import LocalContext
from muster.plan.model import LocalStage
from muster.plan.observed import Answer, ControllerView, Observed
from muster.plan.options import Options
from muster.plan.state import State
from muster.site.load import read_site
from muster.subjects.images.observe import observe
from muster.subjects.images.plan import PLANNER
from tests.support.stand_ins import only_loopback, tls_folder  # noqa: F401

AZURE = {"subscription": "s", "resource_group": "hpc", "region": "eastus", "subnet": "hpc/net/a", "gallery": "g"}


class Site:
    """The image feature alone, with a controller that only remembers and tells which images its VMs have."""

    gallery = "/subscriptions/s/resourceGroups/hpc/providers/Microsoft.Compute/galleries/g"

    secret = "secret"

    def __init__(self, folder, azure=None):
        self.folder, self.azure = folder, azure
        self.applied_images, self.vms, self.answers, self.progress = {}, {}, {}, []

    def declare(self, *images, boots=None, **more):
        queue = {"backend": "azure", "vm_size": "Standard_D2s_v5", "max_nodes": 2, "image": boots}
        config = {"name": "sky", "controller": "ctl", "queues": [{"name": "q", **(queue if boots else {"nodes": "n"})}]}
        config |= {"images": list(images), **({"azure": AZURE} if self.azure else {}), **more}
        (self.folder / "config.yml").write_text(yaml.safe_dump(config))
        self.cluster = read_site(self.folder / "config.yml").clusters[0]
        if self.azure:
            self.cluster = redirected(self.cluster, self.azure, self.folder / "unused")

    def context(self, **arguments):
        options = Options(lab=True, arguments=arguments, run_id="0123456789")
        return LocalContext(
            self.cluster, self.folder / "config.yml", options, lambda _: self.secret, self.progress.append
        )

    def plan_context(self, **arguments):
        context = self.context(**arguments)
        status = {"settled": self.vms is not None, "faults": [], "images": {"q": self.vms or {}}}
        answers = {"muster-autoscale": Answer(0, json.dumps(status), ""), **self.answers}
        controller = ControllerView(replace(State(), subject_state={"images": self.applied_images}), answers=answers)
        observed = Observed(controller=controller, observations={"images": observe(context)})
        return PlanContext(self.cluster, observed, context.options)

    def plan(self, **arguments):
        return PLANNER.plan(self.plan_context(**arguments), None)

    def steps(self, **arguments):
        return [(step.action, step.target) for step in self.plan(**arguments).steps]

    def calls(self):
        return [stage for work in self.plan().work for stage in work.stages if isinstance(stage, LocalStage)]

    def carry_out(self):
        for stage in self.calls():
            stage.function(self.context(), **stage.arguments)

    def recipe(self):
        return next(stage.arguments["recipe"] for stage in self.calls() if "recipe" in stage.arguments)

    def publish(self, definition, version, tags=None, regions=("eastus",), excluded=False):
        own = {"location": "eastus", "tags": {"muster-cluster": "sky"} if definition.startswith("sky-") else {}}
        profile = {"targetRegions": [{"name": name} for name in regions], "excludeFromLatest": excluded}
        body = {"location": "eastus", "tags": own["tags"] | (tags or {}), "properties": {"publishingProfile": profile}}
        path = f"{self.gallery}/images/{definition}"
        resources = {self.gallery: {"location": "eastus"}, path: own, f"{path}/versions/{version}": body}
        self.azure.command("provide", resources=resources)
        return f"{path}/versions/{version}"

    def in_azure(self, part):
        return sorted(item["name"] for item in self.azure.command("resources") if part in item["type"])

    def on_disk(self, name, version, fingerprint, file="disk.qcow2"):
        folder = self.folder / f"images/sky-{name}/{version}"
        folder.mkdir(parents=True)
        (folder / file).touch()
        (folder / "manifest.json").write_text(json.dumps({"fingerprint": fingerprint, "files": [file]}))
        return folder


@pytest.fixture
def local(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def cloud(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr("muster.clouds.azure.images.upload._PAUSES", (0, 0, 0, 0))
    with on_loopback(AzureStandIn, tls_folder(tmp_path_factory), {"secret": "secret", "page_size": 2}) as control:
        yield Site(tmp_path, control)

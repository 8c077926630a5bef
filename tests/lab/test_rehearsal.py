from muster.lab import Lab
from muster.lab.site import rehearse
from muster.lab.state import HostRecord, Record, State
from muster.site.load import load
from muster.subjects.containers import lab_package

CONFIG = b"""
name: one
controller: [ctl1, ctl2]
addresses: {ctl1: 192.0.2.2}
slurm: {StateSaveLocation: /home/state}
packages: {proxy: "http://proxy.example.org:3128"}
nodes: [{names: n1, gpus: {count: 1, vendor: nvidia, driver: {packages: [nvidia-smi]}}}]
queues: [{name: q, nodes: n1}]
storage: [{path: /home, server: files.example.org}]
accounting: {database: {host: db.example.org, password: {env: DB}}}
containers:
  images:
    - {name: near, source: "docker://ctl1:5000/near"}
    - {name: far, source: "docker://registry.example.org/far"}
"""


def test_a_rehearsed_site_points_at_nothing_real(lab, monkeypatch):
    addresses = {"ctl1": "198.18.1.1", "ctl2": "198.18.1.2", "n1": "198.18.1.3"}
    hosts = {name: HostRecord(address, "debian-12", "", "", 0, "nvidia") for name, address in addresses.items()}
    State(lab.state_dir).write(Record(str(lab.config_path), "debian-12", [], hosts=hosts))
    provided, said = set(), []
    monkeypatch.setattr(Lab, "provide", lambda self, packages, progress: provided.update(packages))
    monkeypatch.setattr("muster.lab.repository.Repository.provide", lambda *_: None)
    monkeypatch.setattr(lab_package, "offer", lambda *_: "apptainer.tar")

    (cluster,) = rehearse(lab.config_path, load(CONFIG), said.append).clusters

    config = cluster.config
    assert cluster.addresses == addresses
    assert (config.packages.proxy, config.accounting.database.host) == (None, None)
    assert config.slurm["StateSaveLocation"].startswith("/var/lib/muster-lab/shared/")
    assert config.storage[0].export.startswith("/var/lib/muster-lab/shared/")
    assert config.containers.install.url == "file:///var/lib/muster-lab/packages/apptainer.tar"
    assert [image.name for image in config.containers.images] == ["near"]
    assert said == ["The lab reaches no outside registry, and leaves out far"]
    assert "nvidia-smi" in provided

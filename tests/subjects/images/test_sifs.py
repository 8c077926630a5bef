from muster.plan.observed import Answer
from muster.subjects.containers import sif
from muster.subjects.containers.builds import built_versions

BOX = {"name": "box", "base": "docker://registry.example.org/debian:13", "packages": ["htop", "g++"]}


def test_a_base_and_packages_become_a_definition(local):
    local.declare(BOX, containers=True)
    text = sif.definition(local.cluster, local.cluster.config.images[0]).decode()
    assert text.startswith("Bootstrap: docker\nFrom: registry.example.org/debian:13\n") and "-- htop g++\n" in text


def test_hosts_keep_the_old_version_until_the_new_one_is_built(local):
    def placed(*files):
        local.answers["built images"] = Answer(0, "".join(f"{name}\n" for name in files), "")
        return [version.id for version in built_versions(local.plan_context())]

    local.declare(BOX, containers=True)
    new = f"{sif.identity(local.cluster, local.cluster.config.images[0])}-1"
    assert placed("other@a.sif") == []
    assert placed(f"box@{new}.sif.part", "box@old.sif") == ["old"]
    assert placed("box@old.sif", f"box@{new}.sif") == [new]

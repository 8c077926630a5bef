import os

import pytest

from muster.errors import InputError
from muster.plan.context import PlanContext
from muster.plan.local import LocalContext
from muster.plan.observed import Answer, ControllerView, Observed
from muster.plan.options import Options
from muster.subjects.containers.local_files import describe
from muster.subjects.containers.versions import pinned, queries, versions

OLD, NEW = "a" * 64, "b" * 64
SIF = b"#!/usr/bin/env run-singularity\n\0SIF_MAGIC\0"


@pytest.fixture
def look(cluster):
    def find(answer, present="", pull="", source="r.example.org:5000/ml/i:1"):
        own = cluster(f"{{images: [{{name: i, source: 'docker://{source}'}}]}}")
        answers = {"digest i": answer, "image i": Answer(0, present and f"/srv/.versions/i@{present}.sif\n", "")}
        options = Options(arguments={"pull": pull}, run_id="123456789")
        context = PlanContext(own, Observed(controller=ControllerView(answers=answers)), options)
        return versions(context, own.config.containers)

    return find


@pytest.mark.parametrize(
    ("digest", "present", "pull", "wanted"),
    [
        (OLD, "", "", OLD[:12]),
        (OLD, f"{OLD[:12]}-999999", "", f"{OLD[:12]}-999999"),
        (NEW, OLD[:12], "", NEW[:12]),
        (OLD, OLD[:12], "i", f"{OLD[:12]}-123456"),
    ],
)
def test_a_version_changes_only_with_the_digest_or_on_request(look, digest, present, pull, wanted):
    (version,) = look(Answer(0, f"{digest}\n", ""), present, pull).known
    assert version.id == wanted
    assert pinned(version) == f"docker://r.example.org:5000/ml/i@sha256:{digest}"


def test_a_pinned_image_asks_no_registry(look, cluster):
    source = f"r.example.org/i@sha256:{NEW}"
    assert "digest i" not in queries(cluster(f"{{images: [{{name: i, source: 'docker://{source}'}}]}}"))
    assert pinned(look(Answer(1, "", "down"), source=source).known[0]) == f"docker://{source}"


@pytest.mark.parametrize(
    ("error", "present", "fails"),
    [
        ("connection refused", OLD[:12], False),
        ("connection refused", "", True),
        ("manifest unknown", OLD[:12], True),
        ("authentication required", OLD[:12], True),
    ],
)
def test_an_image_that_is_there_outlives_its_registry(look, error, present, fails):
    found = look(Answer(1, "", f'level=fatal msg="{error}"'), present)
    assert [version.id for version in found.known] == [present] * bool(present)
    assert (found.faults if fails else found.notes)[0].endswith(error)
    assert not (found.notes if fails else found.faults)


@pytest.fixture
def local(cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    context = LocalContext(cluster("{images: {name: i, source: i.sif}}"), tmp_path / "c.yml", Options(), str, print)
    return lambda: describe(context)["files"]["i.sif"]["digest"]


def test_a_local_image_that_changes_gets_a_new_digest(local, tmp_path):
    (tmp_path / "i.sif").write_bytes(SIF + b"1")
    first = local()
    assert local() == first
    (tmp_path / "i.sif").write_bytes(SIF + b"2")
    os.utime(tmp_path / "i.sif", (1, 1))
    assert local() != first


def test_a_local_image_must_be_a_sif(local, tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        local()
    (tmp_path / "i.sif").write_text("text")
    with pytest.raises(InputError, match="is not a SIF image"):
        local()

import pytest

from tests.support.model_site import ModelSite


@pytest.fixture
def bare(tmp_path):
    return ModelSite(tmp_path)


@pytest.fixture
def site(bare):
    """Running Slurm 22.05, with the queue a on n[1-2] and b on n3."""
    bare.declare(a="n[1-2]", b="n3")
    bare.install()
    return bare

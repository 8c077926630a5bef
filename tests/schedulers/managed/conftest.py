import pytest

from tests.support.model_pair import ModelPair


@pytest.fixture
def pair(tmp_path):
    """Running Slurm 22.05 on ctl and spare, with the queue a on n[1-2]."""
    site = ModelPair(tmp_path)
    site.declare(a="n[1-2]")
    site.install()
    site.events.clear()
    return site

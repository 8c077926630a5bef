import pytest

from tests.support.model_site import ModelSite


@pytest.fixture
def site(tmp_path):
    return ModelSite(tmp_path)

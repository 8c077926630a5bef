import os
from pathlib import Path

import pytest

from tests.support.site import LabSite


@pytest.fixture(scope="session")
def site():
    """The scenario's site. MUSTER_CONFIG points the tests at a lab that is up already."""
    path = os.environ.get("MUSTER_CONFIG") or f"{os.environ['MOLECULE_EPHEMERAL_DIRECTORY']}/site/config.yml"
    return LabSite(Path(path))

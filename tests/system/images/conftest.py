"""These build and boot a whole image, which takes many minutes, so they run only with MUSTER_IMAGE_TEST set.

Its value is `nvidia`, or `none` for the same image with no driver. With MUSTER_IMAGE_FOLDER the image is kept there.
"""

import os
from pathlib import Path

import pytest

from tests.support.images import bare_metal_site
from tests.support.site import run

GPU = os.environ.get("MUSTER_IMAGE_TEST")


def pytest_runtest_setup(item):
    if not GPU:
        pytest.skip("takes many minutes; run make gpu-image")


@pytest.fixture(scope="session")
def gpu():
    if GPU == "none":
        pytest.skip("this image has no driver")


@pytest.fixture(scope="session")
def config(tmp_path_factory):
    folder = Path(os.environ.get("MUSTER_IMAGE_FOLDER") or tmp_path_factory.mktemp("image"))
    return bare_metal_site(folder, None if GPU == "none" else GPU)


@pytest.fixture(scope="session")
def built(config):
    """The version's folder."""
    print(run("muster", "images", config, "--offline").output)
    return (config.parent / "images/emulated-cuda/latest").resolve()

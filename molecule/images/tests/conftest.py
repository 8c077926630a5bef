import subprocess

import pytest

from tests.support.images import bare_metal_site
from tests.support.site import own_environment


@pytest.fixture(scope="session")
def local_build(tmp_path_factory):
    """The image of `make gpu-image` without its driver. It is built while the tests on the lab wait for Slurm."""
    config = bare_metal_site(tmp_path_factory.mktemp("local"), gpu=None)
    argv = ["muster", "images", config, "--offline"]
    with (
        config.with_name("output").open("w") as output,
        subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=own_environment()) as build,
    ):
        yield config, build
        build.kill()


@pytest.fixture(scope="session", autouse=True)
def _start_early(request):
    if any("local_build" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("local_build")

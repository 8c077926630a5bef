import pytest

from muster.clouds.cyclecloud.standin.rehearsal import SERVICE
from muster.lab.standin.launch import running_in


@pytest.fixture(scope="session")
def cloud(site):
    return running_in(site.lab, SERVICE)


@pytest.fixture(scope="session")
def arrays(cloud):
    def of(cluster):
        return {entry["name"]: entry["nodearray"] for entry in cloud.command("show", cluster=cluster)["nodearrays"]}

    return of

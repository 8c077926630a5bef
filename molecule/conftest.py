import os
from pathlib import Path

import pytest

from tests.support.site import LabSite

_LOGS = "tail -n 60 /var/log/slurm/slurmctld.log; journalctl -n 25 -o short-iso -u 'muster-*'"


@pytest.fixture(scope="session")
def site():
    """The scenario's site. MUSTER_CONFIG points the tests at a lab that is up already."""
    path = os.environ.get("MUSTER_CONFIG") or f"{os.environ['MOLECULE_EPHEMERAL_DIRECTORY']}/site/config.yml"
    return LabSite(Path(path))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """The lab is gone by the time anybody reads a failure."""
    report = yield
    if report.failed and (site := item.funcargs.get("site")):
        controller = next(iter(site.lab.hosts()), None)
        if controller and site.lab.is_running(controller):
            report.sections.append((f"logs of {controller}", site.lab.run(controller, ["sh", "-c", _LOGS]).stdout))
    return report

import pytest

from plugins.module_utils.process import HostError
from tests.plugins.host import File, Package


@pytest.fixture(params=["apt", "dnf"])
def any_host(host, request):
    if request.param == "dnf":
        (host / "etc/debian_version").unlink()
    host.offer("slurm")
    host.offer("slurm-doc")
    return host


def test_packages_are_installed_and_held_and_stay_without_the_hold(any_host):
    wanted = [Package("slurm"), Package("slurm-doc", hold=True)]
    assert any_host.converge(packages=wanted) == ["installed slurm, slurm-doc", "held slurm-doc"]
    assert any_host.plan(packages=wanted) == any_host.converge(packages=wanted) == []
    assert (any_host.is_held("slurm"), any_host.is_held("slurm-doc")) == (False, True)
    any_host.undo()
    assert (any_host / "installed/slurm").exists()
    assert not any_host.is_held("slurm-doc")


def test_a_package_that_is_not_offered_stops_the_role_before_its_files(any_host):
    with pytest.raises(HostError, match=r"could not install nonesuch: .*Unable to locate"):
        any_host.converge(packages=[Package("nonesuch")], files=[File(any_host.path("etc/web.conf"), "on\n")])
    assert not (any_host / "etc/web.conf").exists()


def test_sources_are_written_before_the_packages_are_looked_for(host):
    source = File(host.path("repository/nginx/etc/nginx.conf"), "")
    host.converge(sources=[source], packages=[Package("nginx")])
    assert (host / "etc/nginx.conf").exists()


def test_an_interrupted_installation_is_finished_first(host):
    host.offer("nginx")
    host.write("var/lib/dpkg/updates/0000", "")
    assert host.converge(packages=[Package("nginx")]) == ["installed nginx"]


def test_dnf_installs_a_repositorys_package_before_the_others(host):
    (host / "etc/debian_version").unlink()
    host.write("repository/epel-release/repository/munge/etc/munge.conf", "")
    host.converge(packages=[Package("munge"), Package("epel-release")])
    assert (host / "etc/munge.conf").exists()

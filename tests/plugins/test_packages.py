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


def installs(host):
    return [line for line in host.commands() if " -y " in line and " install " in line and "--simulate" not in line]


@pytest.mark.parametrize(
    ("manager", "transaction", "loss"),
    [
        (
            "apt",
            "Remv slurm-smd-client [25.11.1-1]\nRemv slurm-smd:amd64 [25.11.1-1]\n",
            "remove slurm-smd-client, slurm-smd;",
        ),
        (
            "apt",
            "Inst libc6 [2.41] (2.36 Debian [amd64])\nInst zlib1g [1.2] (1.10 Debian [amd64])\n",
            "downgrade libc6;",
        ),
        ("apt", "Inst slurm [1.0] (2.0 Debian [amd64])\n", "upgrade slurm; give packages.slurm a repository"),
        ("dnf", "Installing:\n slurm-doc x86_64 1-1 r 6 k\n     replacing  old-doc.x86_64 1-1\n", "remove old-doc;"),
        ("dnf", "Downgrading:\n glibc\n      x86_64 1-1 r 6 k\n\nTransaction Summary\n x\n", "downgrade glibc;"),
        ("dnf", "Upgrading:\n slurm x86_64 2-1 r 6 k\n zlib x86_64 2-1 r 6 k\n", "upgrade slurm;"),
    ],
)
def test_an_install_that_takes_something_away_or_moves_slurm_is_refused(host, manager, transaction, loss):
    if manager == "dnf":
        (host / "etc/debian_version").unlink()
    host.offer("slurm-doc")
    host.write("installed/slurm", "install\n")
    host.write("repository/transaction", transaction)
    with pytest.raises(HostError, match=f"did not install slurm-doc, as that would {loss}"):
        host.converge(packages=[Package("slurm", hold=True), Package("slurm-doc")])
    assert installs(host) == []


def test_a_further_package_of_slurm_comes_in_the_version_that_is_there(any_host):
    is_apt = (any_host / "etc/debian_version").exists()
    row = "slurm-doc | {} | file:/srv Packages\n" if is_apt else "slurm-doc {}\n"
    any_host.write("repository/versions", row.format("2.0") + row.format("1.0"))
    any_host.write("installed/slurm", "install\n")
    any_host.converge(packages=[Package("slurm", hold=True), Package("slurm-doc", hold=True)])
    assert [line.split()[-1] for line in installs(any_host)] == ["slurm-doc=1.0" if is_apt else "slurm-doc-1.0"]

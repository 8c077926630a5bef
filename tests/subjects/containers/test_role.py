import re
import subprocess
import tarfile

import pytest

from muster.config.problems import ConfigError
from muster.platforms import PLATFORMS
from muster.platforms.debian import DEBIAN_12, DEBIAN_13
from muster.subjects.containers.install import CONF, HOME
from muster.subjects.containers.resources import COMMAND, LOGINS

INSTALL = "/usr/local/lib/muster/install-apptainer"


@pytest.fixture
def started(files, tmp_path):
    """The variables that the wrapper hands to Apptainer."""

    def run(text, *arguments, **environment):
        script = files(text)[COMMAND].content.replace('exec /usr/bin/apptainer "$@"', "env")
        shown = subprocess.check_output(["sh", "-c", script, "apptainer", *arguments], env=environment, text=True)
        return dict(line.split("=", 1) for line in shown.splitlines() if line.startswith("APPTAINER"))

    return run


@pytest.mark.parametrize("arguments", ["exec i.sif", "-q -c my.conf run i.sif", "instance start i.sif x"])
def test_binds_reach_every_way_to_start_a_container(started, arguments):
    found = started("{binds: [/usr, '/etc:/conf:ro', /no/such/path]}", *arguments.split())
    assert found == {"APPTAINER_BIND": "/usr:/usr,/etc:/conf:ro"}


@pytest.mark.parametrize("arguments", ["build i.sif run", "pull docker://exec", "instance list"])
def test_other_commands_get_no_binds(started, arguments):
    assert started("{binds: /usr, writable_tmpfs: true}", *arguments.split()) == {}


def test_a_users_bind_to_the_same_target_wins(started):
    site = "{binds: [/usr, '/etc:/conf']}"
    assert started(site, "exec", "-B", "/tmp:/conf", "i.sif") == {"APPTAINER_BIND": "/usr:/usr"}
    assert started(site, "exec", SINGULARITY_BIND="/tmp:/usr:ro") == {"APPTAINER_BIND": "/etc:/conf,/tmp:/usr:ro"}


def test_a_users_variables_win(started):
    site = "{environment: {A: a, B: b, C: c, PATH: /opt}}"
    found = started(site, "exec", A="mine", SINGULARITYENV_B="mine", PATH="/usr/bin:/bin")
    assert found == {"APPTAINERENV_C": "c", "APPTAINERENV_PATH": "/opt"}


@pytest.mark.parametrize(
    ("more", "nv", "rocm"),
    [
        ("true", "no", "no"),
        ("true\nnodes: [{names: n1, gpus: 2}]", "yes", "no"),
        ("true\nnodes: [{names: n1, gpus: {count: 2, vendor: amd}}]", "no", "yes"),
        ("{gpu: false}\nnodes: [{names: n1, gpus: 2}]", "no", "no"),
    ],
)
def test_gpu_support_follows_the_nodes_vendor(files, more, nv, rocm):
    assert f"always use nv = {nv}\nalways use rocm = {rocm}\n" in files(more)[CONF].content


def test_logins_stay_on_the_controller_unless_a_group_gets_them(files):
    text = "registries: {host: r.example.org, username: u, password: {env: P}}, images: {name: i, source: 'docker://i'}"
    assert LOGINS not in files(f"{{{text}}}")
    assert files(f"{{{text}}}", "ctl")[LOGINS].mode == 0o600
    shared = files(f"{{{text}, registry_group: ml}}")[LOGINS]
    assert (shared.mode, shared.group) == (0o640, "ml")


@pytest.mark.parametrize(
    ("platform", "name"),
    [
        (DEBIAN_12, "apptainer-suid_1.4.5_amd64.deb"),
        (DEBIAN_13, "apptainer-suid_1.4.5-trixie+_amd64.deb"),
        (PLATFORMS[-1], "apptainer-suid-1.4.5-1.x86_64.rpm"),
    ],
)
def test_the_release_fits_the_platform(files, platform, name):
    assert f"/v1.4.5/{name}" in files("{install: {setuid: true}}", platform=platform)[INSTALL].content


@pytest.mark.parametrize("checksum", ["", "0" * 64])
def test_an_archive_is_unpacked_unless_its_checksum_is_wrong(files, tmp_path, checksum):
    for folder in ("etc/apptainer", "bin"):
        (tmp_path / "top" / folder).mkdir(parents=True)
    (tmp_path / "top/bin/apptainer").touch(0o755)
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "top", "top")
    install = f"url: 'file://{tmp_path}/a.tar.gz'" + (f", sha256: '{checksum}'" if checksum else "")
    script = files(f"{{install: {{{install}}}}}")[INSTALL].content.replace(HOME, str(tmp_path / "home"))
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert len(list(tmp_path.glob("home/*/bin/apptainer"))) == (0 if checksum else 1)
    assert ("does not have the checksum" in done.stderr) == bool(done.returncode) == bool(checksum)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{binds: [raid]}", "use an absolute path"),
        ("{binds: ['/a,/b']}", "use an absolute path"),
        ("{binds: ['/a:/b:/c']}", "is not a bind"),
        ("{binds: ['/a:/c', '/b:/c']}", "/c is named twice"),
        ("{environment: {'A;B': x}}", "a variable's name"),
        ("{capabilities: {add: NET_ROW}}", "not a Linux capability"),
        ("{capabilities: {add: net_raw, drop: CAP_NET_RAW}}", "is also under add"),
        ("{images: [{name: i, source: 'docker://u:hunter2@r/i'}]}", "with no login"),
        ("{registries: [{host: r, username: u}]}", "both user and password"),
        ("{install: {source: package, version: 1.4.5}}", "has no meaning"),
        ("{install: file}", "name the package"),
        ("{cache: /home}", "every user could write"),
        ("{apptainer: {mount home: false}}", "exactly yes or no"),
    ],
)
def test_bad_input_is_named(cluster, text, message):
    with pytest.raises(ConfigError, match=rf"config.yml:4: .*{re.escape(message)}") as refusal:
        cluster(text)
    assert "hunter2" not in str(refusal.value)


def test_the_makers_packages_are_not_fetched_for_another_architecture(files):
    script = files("true")[INSTALL].content.replace("$(uname -m)", "aarch64").replace(HOME, "/dev/null/home")
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert done.returncode == 1 and "on aarch64 set containers.install.source" in done.stderr
    assert "uname" not in files("{install: {url: 'https://mirror.example/arm.deb'}}")[INSTALL].content


def test_only_ubuntu_24_needs_a_profile_and_only_for_a_build_without_one(files):
    def confined(text):
        return [row.name for row in PLATFORMS if "/etc/apparmor.d/muster-apptainer" in files(text, platform=row)]

    assert (confined("{install: conda-forge}"), confined("true")) == (["ubuntu-24.04"], [])

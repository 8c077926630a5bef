"""The tests build on each other."""

import json
import subprocess

import pytest

from tests.support.site import eventually

IMAGE = "docker://ctl:5000/ml/tools:1"
SIF = "/srv/containers/tools.sif"
GREETING = 'it\'s $(not) `run` \\ "here", a=b'
START_REGISTRY = """
DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends docker-registry busybox-static skopeo
perl -e 'print "robot:", crypt($ARGV[0], q($2y$04$abcdefghijklmnopqrstuu)), "\\n"' "$1" >/etc/docker/registry/users
cat >/etc/docker/registry/config.yml <<END
version: 0.1
storage: {filesystem: {rootdirectory: /var/lib/docker-registry}}
http: {addr: ":5000"}
auth: {htpasswd: {realm: lab, path: /etc/docker/registry/users}}
END
systemctl restart docker-registry
"""
PUSH = """
mkdir -p /root/tree/bin /root/tree/etc && cd /root/tree && cp /bin/busybox bin/
for name in sh cat env grep touch; do ln -sf busybox bin/$name; done
echo "$2" >release && touch etc/passwd etc/group && tar -cf ../tree.tar .
skopeo copy --quiet --dest-tls-verify=false --dest-creds "robot:$1" tarball:/root/tree.tar "$3"
"""


@pytest.fixture(scope="module")
def push(site, secrets):
    def script(text, *arguments):
        done = site.lab.run("ctl", ["sh", "-ec", text, "sh", secrets["REGISTRY_PASSWORD"], *arguments])
        assert done.returncode == 0, done.stderr

    site.lab.provide(["docker-registry", "busybox-static", "skopeo"], print)
    site.controller.check_output("apt-get -qq update")
    script(START_REGISTRY)
    eventually(lambda: site.controller.socket("tcp://5000").is_listening, "the registry")
    return lambda release: script(PUSH, release, IMAGE)


def in_job(site, script, image=SIF, environment=""):
    command = f"{environment} srun --chdir=/tmp --gres=gpu:1 singularity -q exec {image} sh -c %s"
    return site.host("ctl", "ada").run(command, script)


def downloads(site):
    site.controller.run("journalctl --sync")
    return site.controller.check_output("journalctl -u docker-registry -o cat").count('"GET /v2/ml/tools/blobs/')


def test_an_image_is_pulled_with_a_password_that_no_output_shows(site, push, secrets, assert_hidden):
    push("first")
    site.host("gpu1").check_output("mkdir -pm 777 /raid /datasets && echo big >/raid/data && echo set >/datasets/data")
    with site.editing() as config:
        config["containers"] = {
            "binds": ["/raid", "/datasets:/data:ro", "/nowhere"],
            "environment": {"GREETING": GREETING},
            "writable_tmpfs": True,
            "capabilities": {"add": ["net_raw"]},
            "cache": "/var/cache/apptainer",
            "registry_group": "bob",
            "registries": [
                {"host": "ctl:5000", "username": "robot", "password": {"env": "REGISTRY_PASSWORD"}, "insecure": True}
            ],
            "images": [{"name": "tools", "source": IMAGE}],
        }
    output = site.playbook("site", "-vvv", "--diff").output
    assert_hidden(secrets["REGISTRY_PASSWORD"], output)
    logins = json.loads(site.controller.file("/etc/muster/registries.json").content)
    assert_hidden(logins["auths"]["ctl:5000"]["auth"], output)
    assert site.controller.file(SIF).sha256sum == site.host("gpu1").file(SIF).sha256sum


def test_a_container_in_a_job_opens_only_its_gpu_and_sees_the_binds(site):
    done = in_job(site, "cat /release /raid/data /data/data; cat /dev/nvidia[0-3]; touch /raid/new /data/new")
    assert done.stdout.split() == ["first", "big", "set"], done.stderr
    assert done.stderr.count("No such device or address") == 1
    assert done.stderr.count("Operation not permitted") == 3
    assert "/data/new: Read-only file system" in done.stderr
    assert site.host("gpu1").file("/raid/new").user == "ada"


def test_gpu_support_is_on_only_where_there_are_gpus(site):
    assert "/dev/nvidiactl" in in_job(site, "echo /dev/nvidia*", f"--contain {SIF}").stdout
    assert site.controller.file("/etc/apptainer/apptainer.conf").contains("always use nv = no")


def test_containers_get_the_environment_tmpfs_and_capabilities(site):
    done = in_job(site, "touch /anywhere && env | grep ^GREETING= && grep CapEff /proc/self/status")
    assert done.stdout.splitlines() == [f"GREETING={GREETING}", "CapEff:\t0000000000002000"], done.stderr


def test_a_job_overrides_the_sites_defaults(site):
    done = in_job(site, "echo $GREETING; cat /data/data", environment="GREETING=mine APPTAINER_BIND=/raid:/data")
    assert done.stdout.split() == ["mine", "big"], done.stderr


def test_only_the_registry_group_can_use_the_login_and_it_has_its_own_cache(site):
    command = f"apptainer -q exec --no-https {IMAGE} cat /release"
    assert site.host("ctl", "bob").check_output(command) == "first"
    assert site.controller.file("/var/cache/apptainer/2002").mode == 0o700
    assert site.controller.file("/var/cache/apptainer/2002/cache").is_directory
    refused = site.host("ctl", "ada").run(f"{command} || false")
    assert refused.failed and "authentication required" in refused.stderr


def test_the_same_digest_is_not_pulled_again(site):
    before = downloads(site)
    assert before
    assert "pull-image" not in site.apply().output
    assert downloads(site) == before


def test_a_new_digest_is_pulled_and_the_old_file_outlives_its_jobs(site, push):
    old = site.host("gpu1").file(SIF).linked_to
    with (site.path.parent / "local.sif").open("wb") as file:
        subprocess.run(site.lab.ssh_argv("ctl", ["cat", SIF]), stdin=subprocess.DEVNULL, stdout=file, check=True)
    with site.editing() as config:
        config["containers"]["images"].append({"name": "local", "source": "local.sif"})
    job = site.start_blocked()
    push("second")
    assert job in site.apply().output
    assert in_job(site, "cat /release").stdout == "second\n"
    assert in_job(site, "cat /release", "/srv/containers/local.sif").stdout == "first\n"
    assert site.host("gpu1").file(old).exists
    site.finish(job)

    site.await_no_jobs()
    before = downloads(site)
    site.apply("--pull", "tools")
    assert downloads(site) > before
    assert len(site.host("gpu1").file("/srv/containers/.versions").listdir()) == 2


def test_a_wrong_password_fails_the_run_and_leaves_the_image(site):
    done = site.apply(expect=1, env={"REGISTRY_PASSWORD": "not this one"})
    assert "cannot look up the image tools" in done.output and "not this one" not in done.output
    assert in_job(site, "cat /release").stdout == "second\n"


def test_removing_the_section_undoes_it(site):
    site.await_no_jobs()
    with site.editing() as config:
        del config["containers"]
    site.apply()
    for name in ("ctl", "gpu1"):
        host = site.host(name)
        assert not host.exists("singularity") and not host.exists("apptainer")
        assert not host.file("/etc/muster/registries.json").exists
        assert host.check_output("find /srv/containers ! -type d") == ""

"""GPUs only through Slurm."""

import shlex
import subprocess

import pytest

from tests.support.gpus import PROBE, RUN_PROBE, open_cards
from tests.support.site import eventually, run

pytestmark = pytest.mark.usefixtures("shared_server")
ALL = set(range(8))
BUILD_IMAGE = """
mkdir -p box/raid && cp --parents --dereference /bin/sh $(ldd /bin/sh | grep -o '/[^ ]*') box &&
singularity --quiet build --force box.sif box
"""


def cards_of_login(site, user, host="turing", total=8):
    return open_cards(site.host(host, user).check_output(PROBE), total)


def start_on_g1(site, *options):
    """A job whose script has begun. Slurm shows it as running while its prolog is still at work."""
    job = site.submit("touch /var/tmp/started-$SLURM_JOB_ID; sleep infinity", "--partition=shared", *options)
    eventually(lambda: site.host("g1").file(f"/var/tmp/started-{job}").exists, "the job's start")
    return job


def test_a_login_shell_gets_eperm_on_every_gpu_and_admins_do_not(site):
    assert cards_of_login(site, "ada") == set()
    assert cards_of_login(site, "grace") == cards_of_login(site, "root") == ALL
    assert site.host("turing", "ada").run("true < /dev/fuse").succeeded


def test_a_container_in_a_job_opens_one_gpu_and_sees_raid(site):
    ada = site.host("turing", "ada")
    ada.check_output(BUILD_IMAGE)
    script = f'read line < /raid/model; echo "$line"; {PROBE}'
    output = ada.check_output("srun --gres=gpu:1 singularity exec box.sif /bin/sh -c %s", script)
    assert output.startswith("weights\n")
    assert len(open_cards(output)) == 1


def test_joining_or_leaving_the_admin_group_counts_from_the_next_login(site):
    site.controller.check_output("gpasswd --add ada gpu")
    assert cards_of_login(site, "ada") == ALL
    site.controller.check_output("gpasswd --delete ada gpu")
    assert cards_of_login(site, "ada") == set()


def test_the_end_of_a_job_spares_the_sessions_on_a_host_that_is_login_host_and_node(site):
    job = site.start_blocked("--gres=gpu:1")
    argv = site.lab.ssh_argv("turing", ["sh", "-c", "echo in; read line; echo $line"], "ada")
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:
        assert session.stdout.readline() == "in\n"
        site.finish(job)
        assert session.communicate("alive\n")[0] == "alive\n"


def test_a_login_to_a_node_joins_the_users_job_or_is_refused(site):
    ssh, *arguments = site.lab.ssh_argv("g1", ["true"], "ada")
    assert "you have no active jobs" in run(ssh, "-o", "LogLevel=INFO", *arguments, expect=255).stderr
    assert cards_of_login(site, "grace", "g1", 3) == {0, 1, 2}
    start_on_g1(site, "--gres=gpu:1")
    assert cards_of_login(site, "ada", "g1", 3) == {1}
    site.host("g1").check_output("systemctl daemon-reload")
    assert cards_of_login(site, "ada", "g1", 3) == {1}


def test_four_jobs_share_the_one_usable_card_and_a_fifth_waits(site):
    script = f"{RUN_PROBE} > /var/tmp/part-$SLURM_JOB_ID; mv /var/tmp/part-$SLURM_JOB_ID /var/tmp/cards-$SLURM_JOB_ID"
    *four, fifth = [site.submit(f"{script}; sleep infinity", "--gres=shard:1") for _ in range(5)]
    whole = site.submit("true", "--partition=shared", "--gres=gpu:1")
    for job in four:
        seen = eventually(lambda job=job: site.host("g1").run(f"cat /var/tmp/cards-{job}").stdout, "a shard job")
        assert open_cards(seen, 3) == {1}
    assert [site.job(job) for job in (*four, fifth, whole)] == ["RUNNING"] * 4 + ["PENDING"] * 2
    site.controller.check_output(f"scancel {four[0]}")
    eventually(lambda: site.host("g1").file(f"/var/tmp/cards-{fifth}").exists, "the fifth job's start")
    assert site.job(whole) == "PENDING"


def test_no_other_card_is_given_out_or_left_open(site):
    ada = site.host("turing", "ada")
    assert "not available" in ada.run("srun --partition=shared --gres=gpu:2 true").stderr
    assert open_cards(ada.check_output(f"srun --partition=shared --chdir=/ {RUN_PROBE}"), 3) == set()


def test_after_a_reboot_cron_and_lingering_services_are_locked_out_too(site):
    node = site.host("g1")
    for user in ("ada", "grace", "root"):
        unit = (
            f"[Service]\nExecStart=/bin/sh /var/tmp/probe /var/tmp/linger-{user}\n[Install]\nWantedBy=default.target\n"
        )
        folder = f"~{user}/.config/systemd/user"
        node.check_output(
            f"mkdir -p {folder}/default.target.wants && printf {shlex.quote(unit)} > {folder}/probe.service && "
            f"ln -sf ../probe.service {folder}/default.target.wants && touch /var/lib/systemd/linger/{user} && "
            f"echo '@reboot {user} sh /var/tmp/probe /var/tmp/cron-{user}' >> /etc/cron.d/probe"
        )
    node.check_output("echo %s > /var/tmp/probe", f'({PROBE}) > "$1.part"; mv "$1.part" "$1"')
    site.lab.stop_host("g1")
    site.lab.start_host("g1")
    for user, cards in (("ada", set()), ("grace", {0, 1, 2}), ("root", {0, 1, 2})):
        for path in (f"/var/tmp/cron-{user}", f"/var/tmp/linger-{user}"):
            assert open_cards(eventually(lambda path=path: node.run(f"cat {path}").stdout, path), 3) == cards, path
    node.check_output("rm /etc/cron.d/probe; loginctl disable-linger ada grace root")


def test_another_driver_waits_for_maintenance_and_is_never_installed_under_a_job(site, shared_server):
    assert "waits for maintenance to swap the GPU driver for hello" in " ".join(shared_server.output.split())
    node, swap = site.host("g1"), "/usr/local/lib/muster/gpu/driver swap"
    job = start_on_g1(site)
    assert "a job is running" in node.run(swap).stderr
    assert not node.package("hello").is_installed
    site.controller.check_output(f"scancel {job}")
    eventually(lambda: node.run(swap).succeeded, "the swap")
    assert "hello" in node.check_output("apt-mark showhold").split()

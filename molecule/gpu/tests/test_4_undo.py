"""Removing a setting undoes it."""

import pytest

from tests.support.gpus import PROBE, RUN_PROBE, open_cards

pytestmark = pytest.mark.usefixtures("shared_server")
LEFTOVERS = """
grep -rl muster /etc/pam.d
find /etc/systemd /etc/slurm /usr/local/lib/muster/jobs -type f |
    grep -E '10-muster-gpu|log.d/|submit.d/|epilog|task-prolog|cli_filter|job_container' || true
"""


def test_with_everything_in_place_there_is_nothing_to_do(site):
    plan = site.plan()
    assert plan["steps"] == plan["pending"] == []


def test_removing_the_settings_undoes_them(site):
    with site.editing() as config:
        for key in ("gpu", "network_interface", "environment", "kill_on_bad_exit", "prolog", "job_submit"):
            del config[key]
        config["queues"] = [{"name": queue["name"], "nodes": queue["nodes"]} for queue in config["queues"]]
        config["nodes"][1]["gpus"] = "3"
        del config["nodes"][1]["tmp_root"]
    site.apply()
    ada = site.host("turing", "ada")
    assert open_cards(ada.check_output(PROBE)) == set(range(8))
    assert open_cards(site.host("g1", "ada").check_output(PROBE), 3) == {0, 1, 2}
    assert open_cards(ada.check_output(f"srun -p shared --gres=gpu:3 {RUN_PROBE}"), 3) == {0, 1, 2}
    assert ada.run("srun --job-name=forbidden printenv LEVEL").rc == 1
    assert "hello" not in site.host("g1").check_output("apt-mark showhold").split()
    for name in ("turing", "g1", "c1"):
        assert site.host(name).check_output(LEFTOVERS) == ""
    assert site.plan()["steps"] == []

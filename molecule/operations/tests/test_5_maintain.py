OFFER_AN_UPDATE = """
set -e
mkdir -p /srv/updates/package/DEBIAN && cd /srv/updates
for version in 1 2; do
    printf 'Package: sample\\nVersion: %s\\nArchitecture: all\\nMaintainer: ada\\nDescription: sample\\n' $version \\
        >package/DEBIAN/control
    dpkg-deb --build package sample$version.deb
done
dpkg --install sample1.deb
{
    cat package/DEBIAN/control
    echo "Filename: sample2.deb"
    echo "Size: $(stat -c %s sample2.deb)"
    echo "SHA256: $(sha256sum <sample2.deb | cut -c-64)"
} >Packages
echo 'deb [trusted=yes] file:/srv/updates ./' >/etc/apt/sources.list.d/updates.list
"""


def boot(site, node):
    return site.lab.run(node, ["cat", "/proc/sys/kernel/random/boot_id"], check=True).stdout


def test_nodes_are_updated_and_rebooted_but_never_under_a_job(site):
    site.lab.run("n1", ["sh", "-c", OFFER_AN_UPDATE], check=True)
    job = site.start_blocked("--nodelist=n1", "--no-requeue")
    site.controller.check_output("scontrol update NodeName=n2 State=DRAIN Reason='bad DIMM'")
    first = {node: boot(site, node) for node in ("n1", "n2")}

    output = site.muster("maintain").output

    assert f"in the way: job {job}" in output
    assert boot(site, "n1") == first["n1"] and site.host("n1").package("sample").version == "1"
    assert site.node_state("n1") == "draining muster: maintenance"
    second = boot(site, "n2")
    assert second != first["n2"]
    site.await_node("n2", "drained bad DIMM")

    site.release(job)
    site.muster("maintain", "--wait", "10m")

    site.await_state(job, "COMPLETED")
    assert boot(site, "n1") != first["n1"] and site.host("n1").package("sample").version == "2"
    assert boot(site, "n2") == second and site.node_state("n2") == "drained bad DIMM"
    site.await_state(site.submit("true", "--nodelist=n1"), "COMPLETED")
    assert site.plan()["steps"] == []


def test_the_controller_is_rebooted_once_no_job_runs_and_keeps_those_that_wait(site):
    job, held, first = site.start_blocked("--nodelist=n1"), site.submit("true", "--hold"), boot(site, "ctl")
    assert f"in the way: job {job}" in site.muster("maintain", "--nodes", "ctl").output
    assert boot(site, "ctl") == first
    site.finish(job)
    assert "Proved" in site.muster("maintain", "--nodes", "ctl").output
    assert boot(site, "ctl") != first
    site.controller.check_output("scontrol release %s", held)
    site.await_state(held, "COMPLETED")

from base64 import b64encode

WITHOUT_PIPELINING = ("-e", "ansible_pipelining=false", "-e", "ansible_ssh_pipelining=false")


def test_without_pipelining_the_same_work_goes_through_ansibles_modules(site):
    with site.editing() as config:
        config["queues"][0]["max_time"] = "1h"
    output = site.playbook("site", "-vvv", *WITHOUT_PIPELINING).output

    assert all(f"AnsiballZ_{module}.py" in output for module in ("observe", "converge", "control"))
    assert site.controller.check_output("sinfo -h -p a -o %l") == "1:00:00"
    key = bytes.fromhex(site.controller.check_output("od -An -v -tx1 /etc/munge/munge.key"))
    assert key.hex()[:40] not in output
    assert b64encode(key).decode()[:40] not in output

WITHOUT_PIPELINING = ("-e", "ansible_pipelining=false", "-e", "ansible_ssh_pipelining=false")


def test_without_pipelining_the_same_work_goes_through_ansibles_modules(site, assert_hides_munge_key):
    with site.editing() as config:
        config["queues"][0]["max_time"] = "1h"
    output = site.playbook("site", "-vvv", *WITHOUT_PIPELINING).output

    assert all(f"AnsiballZ_{module}.py" in output for module in ("observe", "converge", "control"))
    assert site.controller.check_output("sinfo -h -p a -o %l") == "1:00:00"
    assert_hides_munge_key(output)

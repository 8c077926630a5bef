from tests.support.site import eventually

SECTIONS = ("directory", "logins", "modules", "mail", "reservations", "portal", "podman")


def reservations(site):
    lines = site.controller.check_output("scontrol --oneliner show reservation").splitlines()
    found = (dict(word.partition("=")[::2] for word in line.split()) for line in lines if "=" in line)
    return {own["ReservationName"]: own for own in found}


def test_a_setting_that_slurmdbd_dies_of_is_taken_back_on_its_own_host(site):
    conf, text = site.host("db").file("/etc/slurm/slurmdbd.conf"), site.path.read_text()
    good = conf.content
    with site.editing() as config:
        config["accounting"]["slurmdbd"] = {"PurgeJobAfter": "soon"}
    said = site.apply(expect=1).stderr
    site.path.write_text(text)
    assert 'Bad value "soon" for PurgeJobAfter' in said
    assert conf.content == good
    assert site.controller.check_output("sacctmgr --noheader list cluster")


def test_a_directory_that_is_down_removes_nobody_and_ends_no_job(site, login):
    job = site.start_blocked("-t", "30", user="researcher")
    site.controller.check_output("systemctl stop lab-directory; sss_cache -E")
    try:
        site.add_queue("more", "n1")
        assert "so the account physics keeps the members that it has" in site.apply().output
        assert "researcher" in site.controller.check_output("sacctmgr -nP show assoc account=physics format=user")
        site.finish(job)
    finally:
        site.controller.check_output("systemctl start lab-directory")


def test_settings_with_which_the_directory_does_not_answer_are_put_back(site, ldap, login):
    password, before = (site.lab.state_dir / "directory-password").read_text(), site.path.read_text()
    change = "dn: cn=reader,dc=lab\nchangetype: modify\nreplace: userPassword\nuserPassword: {}\n"
    ldap(change.format("another"))
    site.path.write_text(before.replace("login_group: hpc", "login_group: physics"))
    said = site.apply(expect=1).output
    ldap(change.format(password))
    site.path.write_text(before)
    assert "Invalid credentials" in said and password not in said
    assert all(site.host(name).file("/etc/sssd/sssd.conf").contains("groups = hpc") for name in site.lab.hosts())
    assert login("true").returncode == 0


def test_reservations_follow_the_file_and_wait_for_their_jobs(site):
    site.controller.check_output(
        "scontrol create ReservationName=mine Nodes=n1 Users=ada StartTime=2030-01-01 Duration=60"
    )
    began = site.controller.check_output("date -d '1 hour ago' '+%F %R'")
    waiting, running = (
        site.submit("true", "--reservation=course", "-t", "5"),
        site.start_blocked("-w", "n1", "-t", "30"),
    )
    with site.editing() as config:
        config["reservations"][0]["users"].append("root")
        config["reservations"] += [
            {"name": "now", "nodes": "n1", "users": "ada", "start": began, "duration": "3h"},
            {"name": "patch", "nodes": "compute", "maintenance": "true", "repeat": "weekdays", "duration": "1h"}
            | {"start": "2031-01-04 06:00"},
        ]
    site.apply()
    found = reservations(site)
    assert (found["course"]["Users"], found["now"]["State"]) == ("ada,root", "ACTIVE")
    assert found["patch"]["StartTime"] == "2031-01-06T06:00:00" and site.plan()["steps"] == []
    site.finish(running)
    assert "reservations[1]" in site.muster("why", "n1").stdout

    with site.editing() as config:
        config["reservations"][2] |= {"duration": "2h", "repeat": "weekly"}
        del config["reservations"][:2]
    assert "the reservation course is deleted once no job asks for it" in site.apply().output
    found = reservations(site)
    assert found.keys() == {"mine", "course", "patch"} and found["patch"]["EndTime"] == "2031-01-04T08:00:00"
    assert site.job(waiting, "%T %r") == "PENDING Reservation"
    site.controller.check_output(f"scancel {waiting}")
    site.await_no_jobs()
    site.apply()
    assert reservations(site).keys() == {"mine", "patch"}


def test_a_budget_that_is_cut_ends_no_job_and_admins_by_hand_are_noted(site):
    job = site.start_blocked("-t", "30", user="researcher")
    site.controller.check_output(
        "sacctmgr -i add qos fast priority=999999; sacctmgr -i modify user ada set admin=admin"
    )
    with site.editing() as config:
        config["accounting"]["accounts"][0]["budget"] = {"cpu_hours": 0}
    site.apply()
    plan = site.plan()
    assert (
        plan["steps"] == []
        and "ada (administrator)" in str(plan["notes"])
        and "fast (priority 999999)" in str(plan["notes"])
    )
    assert site.controller.check_output("sacctmgr -nP show assoc account=physics user='' format=GrpTRESMins") == "cpu=0"
    site.finish(job)


def test_removing_the_sections_puts_the_hosts_back(site, login):
    site.await_no_jobs()
    with site.editing() as config:
        for section in SECTIONS:
            del config[section]
        del config["accounting"]["accounts"][0], config["accounting"]["qos"][0]["slurm"]
        config["queues"][1] = {"name": "gpu", "nodes": "n2"}
    site.apply()
    listed = site.controller.check_output("sacctmgr -nP list qos format=Name,UsageFactor,GraceTime,MaxTRESMins,Flags")
    assert "cheap|1.000000|00:00:00||" in listed.split() and "muster-" not in listed
    assert reservations(site).keys() == {"mine"} and site.plan()["steps"] == []
    assert "muster/mail" not in site.controller.check_output("scontrol show config")
    paths = "/etc/pam.d /etc/ssh /etc/sssd /etc/profile.d /etc/systemd/system/user* /etc/muster/mail.json"
    for host in map(site.host, site.lab.hosts()):
        assert host.run(f"grep -rli muster {paths} | grep -v lab").stdout == ""
        left = (
            "/opt/muster /etc/muster/portal /var/lib/muster-portal /usr/local/bin/podman /etc/systemd/system/muster-po*"
        )
        assert host.run(f"ls -d {left}; pgrep -a 'jupyter|node'").stdout == ""
        eventually(lambda host=host: host.run("id researcher").failed, "the user's leaving", timeout=30)
    assert site.host("n2", "ada").run("true").succeeded
    assert site.host("ctl", "ada").check_output("systemctl show -P MemoryMax user-2001.slice") == "infinity"

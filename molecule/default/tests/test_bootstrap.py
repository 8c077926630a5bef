HOSTS = ("ctl", "login", "n1", "n2")


def test_an_ordinary_user_runs_a_two_node_job_from_the_login_host(site):
    output = site.host("login", "ada").check_output("srun --nodes=2 sh -c 'echo $(hostname) $(id -u)'")
    assert sorted(output.splitlines()) == ["n1 2001", "n2 2001"]

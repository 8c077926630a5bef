import json
import shlex

from tests.support.site import run

JOB = {"name": "by-rest", "partition": "batch", "current_working_directory": "/tmp"}


def submit(site, url, *curl, token=True):
    """The HTTP status, and the reply."""
    old = "22.05" in site.controller.check_output("sinfo --version")
    job = JOB | {"environment": {"PATH": "/bin"} if old else ["PATH=/bin"]}
    body = json.dumps({"script": "#!/bin/sh\nid -un >/tmp/by-rest", "job": job})
    ada = site.host("ctl", "ada")
    headers = ["Content-Type: application/json", "X-SLURM-USER-NAME: ada"]
    if token:
        issued = ada.check_output("scontrol token").partition("=")[2]
        headers.append(f"X-SLURM-USER-TOKEN: {issued if token is True else token}")
    argv = ["curl", "-s", "-w", "\n%{http_code}", *curl, *(f"-H{header}" for header in headers), "-d", body]
    output = ada.run(shlex.join([*argv, f"{url}/slurm/v0.0.{38 if old else 42}/job/submit"])).stdout
    reply, _, status = output.rpartition("\n")
    return int(status), reply


def test_slurmrestd_takes_a_job_with_a_token_and_refuses_one_without(site):
    url = "http://127.0.0.1:6820"
    assert submit(site, url, token=False)[0] == 401
    assert submit(site, url, token="not.a.token")[0] >= 400
    assert site.controller.check_output("squeue -h -t all -n by-rest") == ""

    status, reply = submit(site, url)
    assert status == 200, reply
    job = str(json.loads(reply)["job_id"])
    site.await_state(job, "COMPLETED")
    assert site.job(job, "%u") == "ada"
    assert site.host("n1").run("bash -c 'exec 3</dev/tcp/ctl/6820'").failed


def test_with_tls_it_serves_other_machines(site):
    folder = site.path.parent
    subject = ("-subj", "/CN=ctl", "-addext", "subjectAltName=DNS:ctl")
    files = ("-keyout", folder / "rest.key", "-out", folder / "rest.crt")
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files)
    with site.editing() as config:
        config["rest"] = {"tls": {"certificate": "rest.crt", "key": {"file": "rest.key"}}}
    assert "PRIVATE KEY" not in site.apply().output

    site.upload("ctl", "/tmp/rest.crt", (folder / "rest.crt").read_text())
    secure = ("--cacert", "/tmp/rest.crt", "--resolve", f"ctl:6821:{site.lab.hosts()['ctl']}")
    assert submit(site, "https://ctl:6821", *secure, token=False)[0] == 401
    assert submit(site, "https://ctl:6821", *secure)[0] == 200
    assert site.host("n1").run("bash -c 'exec 3</dev/tcp/ctl/6821'").succeeded

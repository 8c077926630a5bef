"""A module's work, sent to a real Python without Ansible's wrapper."""

import hashlib
import json
import marshal
import subprocess
import sys
from pathlib import Path

import pytest

from plugins.plugin_utils import direct


def send(request, python=sys.executable, before=""):
    payload = direct.payload("observe", json.dumps(request))
    done = subprocess.run(before + direct.command(python), shell=True, input=payload, capture_output=True, check=False)
    return direct.result(python, done.returncode, done.stdout.decode(), done.stderr.decode())


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(direct, "_CACHE", str(tmp_path / "run/compiled"))
    return tmp_path / "run/compiled"


def about(path):
    nothing = {"slurm_packages": [], "offer_packages": [], "controller": None}
    return {"probe": {"files": [str(path)]}, "slurm": {"prefix": "/nonexistent"}, **nothing}


def test_the_reply_is_found_among_what_a_login_prints(tmp_path):
    path = tmp_path / "it's {{ größer }}"
    path.write_bytes(b"text")
    result = send(about(path), before="printf 'Welcome {'; ")
    assert json.loads(result["reply"])["paths"][str(path)]["digest"] == hashlib.sha256(b"text").hexdigest()


def test_a_file_in_the_working_folder_is_not_imported(tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('the wrong json')")
    assert "reply" in send(about(tmp_path), before=f"cd {tmp_path}; ")


def test_a_failure_on_the_host_is_a_message(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert send(about(tmp_path / "loop"))["msg"].startswith("[Errno 40] Too many levels of symbolic links")


def test_a_crash_does_not_quote_the_request():
    said = send({"password": "s3cret"})["msg"]
    assert "KeyError" in said
    assert "s3cret" not in said


def test_a_host_without_python_is_told_the_way_out():
    assert send({}, python="/nonexistent/python3")["msg"].startswith("there is no /nonexistent/python3; install")


def test_compiled_code_is_kept_only_on_a_host_that_has_had_an_apply(cache):
    assert "reply" in send(about(cache)) and not cache.parent.exists()
    cache.parent.mkdir()
    assert "reply" in send(about(cache)) and cache.stat().st_mode & 0o077 == 0
    written = {path: path.stat().st_ino for path in cache.iterdir()}
    assert "reply" in send(about(cache))
    assert written and written == {path: path.stat().st_ino for path in cache.iterdir()}


@pytest.mark.parametrize(
    "kept",
    [b"", b"\xff junk", marshal.dumps(("old", compile("raise SystemExit", "", "exec")))],
    ids=["empty", "junk", "old"],
)
def test_compiled_code_that_is_damaged_or_of_another_release_is_replaced(cache, kept):
    cache.parent.mkdir()
    send(about(cache))
    for path in cache.iterdir():
        path.write_bytes(kept)
    assert "reply" in send(about(cache))
    assert {path.read_bytes() == kept for path in cache.iterdir()} == {False}


def old_python(minor):
    found = sorted(Path.home().glob(f".pyenv/versions/3.{minor}.*/bin/python3"))
    return found[0] if found else pytest.skip(f"pyenv has no Python 3.{minor}")


def test_the_agent_runs_on_the_oldest_python_that_it_promises(tmp_path):
    python = old_python(9)
    assert "reply" in send(about(tmp_path), python=str(python))
    root = Path(direct.__file__).parents[1]
    modules = [
        ".".join(path.relative_to(root).with_suffix("").parts)
        for path in root.glob("module_utils/**/*.py")
        if path.name != "entry.py"
    ]
    subprocess.run([python, "-B", "-c", f"import {', '.join(modules)}"], cwd=root, check=True)


def test_beside_too_old_a_python_a_later_one_is_found_or_asked_for(tmp_path):
    python = tmp_path / "python3"
    python.symlink_to(old_python(6))
    assert send(about(tmp_path), python=str(python))["msg"].startswith("its Python is 3.6; install python3.11")
    (tmp_path / "python3.11").symlink_to(Path(sys.executable).resolve())
    assert "reply" in send(about(tmp_path), python=str(python))

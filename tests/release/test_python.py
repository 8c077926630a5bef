"""The Python names of docs/python.md stay where they are, and take the same calls."""

import re
import runpy
import sys
from importlib.util import find_spec

import pytest

from tests.release.interface import recorded
from tests.release.python_names import accepts_the_same_calls, describe
from tests.release.released import CHECKOUT


def differences(released):
    for name, then in released.items():
        try:
            now = describe(name)
        except (ImportError, AttributeError) as error:
            yield f"{name} is gone: {error}"
            continue
        both_callable = isinstance(then, list) and isinstance(now, list)
        if not (accepts_the_same_calls(then, now) if both_callable else then in (None, now)):
            yield f"{name} was {then}, and is {now}"


def test_names_import_and_take_the_same_calls():
    assert list(differences(recorded("python"))) == []


@pytest.mark.parametrize(
    ("today", "accepted"),
    [
        (["a", "b=1", "c=None"], True),
        (["a=0", "b=1", "keyword c=None"], True),
        (["a"], False),
        (["a", "b"], False),
        (["a", "b=2"], False),
        (["renamed", "b=1"], False),
        (["a", "c=None", "b=1"], False),
        (["a", "keyword b=1"], False),
        (["a", "b=1", "keyword c"], False),
    ],
)
def test_a_signature_may_only_grow(today, accepted):
    assert accepts_the_same_calls(["a", "b=1"], today) is accepted


def test_the_page_names_every_public_module():
    page = (CHECKOUT / "docs/python.md").read_text()
    modules = {re.match(r"[a-z_.]+(?=\.\w)", name.partition("()")[0])[0] for name in recorded("python")}
    assert [module for module in sorted(modules) if f"`{module}`" not in page] == []


@pytest.mark.parametrize("module", ["muster.lab.boot", "muster.lab.standin.launch"])
def test_what_a_running_lab_starts_is_there(module):
    assert find_spec(module)


@pytest.mark.parametrize("command", ["status", "serve", "settle", "finish"])
def test_the_script_on_controllers_reaches_the_autoscaler(command, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["muster-autoscale", "--settings", "unread.json", command, "--help"])
    monkeypatch.delitem(sys.modules, "muster.clouds.autoscale.__main__", raising=False)
    with pytest.raises(SystemExit) as ended:
        runpy.run_module("muster.clouds.autoscale", run_name="__main__")
    assert ended.value.code == 0
    assert command in capsys.readouterr().out

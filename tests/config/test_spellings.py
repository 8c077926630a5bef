"""`username` and `credentials` are other spellings of `user` and `credential`, in every section."""

from functools import cache

import pytest
import yaml
from jsonschema import Draft202012Validator

from muster.config.problems import ConfigError
from muster.config.schema import json_schema
from muster.registry import REGISTRY
from muster.site.load import load
from muster.site.show import resolved

USUAL = """\
name: north
controller: ctl
queues: [{name: a, nodes: n1}]
ssh:
  user: ada
accounting:
  database:
    user: books
containers:
  registries:
    - host: r.example.org
      user: robot
      password: {env: R}
cyclecloud:
  url: https://cc.example.org
  user: admin
  password: {env: P}
  credential: east
  region: eastus
  subnet: a/b/c
azure:
  subscription: 00000000-0000-0000-0000-000000000000
  resource_group: hpc
  region: eastus
  subnet: a/b/c
  credential: {kind: cli}
  controller_credential: {kind: managed_identity}
"""


def respelt(text):
    return text.replace("user:", "username:").replace("credential:", "credentials:")


OTHER = respelt(USUAL)
LINES = USUAL.splitlines(keepends=True)


def errors(text):
    with pytest.raises(ConfigError) as raised:
        load(text.encode())
    return [message for message in raised.value.messages if ": warning: " not in message]


@cache
def editor():
    return Draft202012Validator(json_schema(REGISTRY.schema))


def fits_schema(text):
    return editor().is_valid(yaml.safe_load(text))


def test_both_spellings_give_the_same_site():
    usual, other = load(USUAL.encode()), load(OTHER.encode())
    assert (other.clusters[0].config, other.warnings) == (usual.clusters[0].config, usual.warnings)
    assert fits_schema(USUAL) and fits_schema(OTHER)


@pytest.mark.parametrize("number", [number for number, line in enumerate(LINES, 1) if respelt(line) != line])
def test_both_at_once_are_refused_with_their_lines(number):
    text = "".join([*LINES[:number], respelt(LINES[number - 1]), *LINES[number:]])
    (error,) = errors(text)
    assert error.startswith(f"config.yml:{number + 1}: ")
    assert f"which is set too; keep one (see config.yml:{number}: " in error
    assert not fits_schema(text)


def test_a_required_key_needs_one_of_its_spellings():
    text = USUAL.replace("  user: admin\n", "")
    assert errors(text) == ["config.yml:14: cyclecloud.user: required; add it"]
    assert not fits_schema(text)


def test_a_key_without_a_value_is_not_set_in_either_spelling():
    assert load(USUAL.replace("user: ada", "user: ada\n  username:").encode()).clusters[0].config.ssh.user == "ada"


@pytest.mark.parametrize(
    ("wrong", "message"),
    [("{kind: cli, tennant: x}", "did you mean tenant?"), ("{kind: cli, secret: {env: S}}", "not used by kind: cli")],
)
def test_a_mistake_under_the_other_spelling_has_its_own_line(wrong, message):
    (error,) = errors(OTHER.replace("{kind: cli}", wrong))
    assert error.startswith("config.yml:26: ") and message in error


def test_show_keeps_the_released_keys():
    shown = resolved(load(USUAL.encode()), ())
    assert (shown["cyclecloud"]["username"], shown["cyclecloud"]["credentials"]) == ("admin", "east")
    assert shown["containers"]["registries"][0]["username"] == "robot"
    assert (shown["ssh"]["user"], shown["azure"]["credential"]) == ("ada", {"kind": "cli"})

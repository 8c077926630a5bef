import re
import subprocess

import pytest

from muster.config.problems import ConfigError
from muster.errors import InputError
from muster.render.facts import Facts, Host
from muster.schedulers.managed.render.slurm import slurm_config
from muster.subjects.accounting.plan import PLANNER
from muster.subjects.accounting.resources import ROLE
from muster.subjects.accounting.settings import HELPER

DBD_CONF = "/etc/slurm/slurmdbd.conf"
SOUTH = "additional_clusters: [{name: south, controller: ctl2, queues: [{name: q, nodes: s1}], accounting: %s}]"


def state(cluster, password="secret"):
    facts = Facts(secrets={"database": password.encode()})
    return ROLE.state(Host(cluster, facts, frozenset({"controller"}), cluster.controller))


def files(cluster, password="secret"):
    return {file.path: file for file in state(cluster, password).files}


@pytest.mark.parametrize("text", ["", "accounting: false"])
def test_without_accounting_nothing_is_asked_installed_or_set(cluster, text):
    off = cluster(text)
    assert (PLANNER.queries(off), state(off), ROLE.secrets(off)) == ({}, None, {})
    assert not [key for key in slurm_config(off, Facts()).settings if key.startswith("AccountingStorage")]


@pytest.mark.parametrize("text", ["true", "{}", "{enforce: false, accounts: [{name: a}]}"])
def test_recording_alone_enforces_nothing(cluster, text):
    settings = slurm_config(cluster(f"accounting: {text}"), Facts()).settings
    assert (settings["AccountingStorageHost"], settings["AccountingStorageTRES"]) == ("ctl", "gres/gpu")
    assert "AccountingStorageEnforce" not in settings


@pytest.mark.parametrize("password", ["a#b", "it's", "two words", "back\\slash\\", "$(id)&/"])
def test_a_password_is_only_in_slurmdbd_conf_and_is_read_back_whole(cluster, tmp_path, password):
    on = cluster("accounting: true")
    found = files(on, password)
    conf = found.pop(DBD_CONF)
    assert conf.mode == 0o600
    rest = [
        *(file.content for file in found.values()),
        *(f"{c.run}{c.check}{c.stdin}" for c in state(on, password).commands),
    ]
    assert not [text for text in rest if password in text]
    (tmp_path / "conf").write_text(conf.content)
    (tmp_path / "mysql").write_text('#!/bin/sh\nprintf %s "$MYSQL_PWD"\n')
    (tmp_path / "mysql").chmod(0o755)
    script = found[HELPER].content.replace(DBD_CONF, str(tmp_path / "conf"))
    path = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    assert subprocess.check_output(["sh", "-c", script, "sh", "log-in"], env=path, text=True) == password


@pytest.mark.parametrize(("password", "name"), [('xyz"zy', "a double quote"), ("xyz\nzy", "a newline")])
def test_a_password_that_slurm_cannot_read_is_refused_by_name(cluster, password, name):
    with pytest.raises(InputError, match=f"accounting.database.password: .*{name}") as refusal:
        state(cluster("accounting: true"), password)
    assert "xyz" not in str(refusal.value)


def test_an_external_database_needs_no_mariadb(cluster):
    external = cluster("accounting: {database: {host: db, port: 3307, password: {env: P}}}")
    assert "mariadb" not in repr(state(external)).lower()
    assert "StorageHost=db\nStoragePort=3307\n" in files(external)[DBD_CONF].content


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{accounts: [{name: a}, {name: A}]}", "a is declared twice"),
        ("{accounts: [{name: a, parent: b}, {name: b, parent: a}]}", "its own ancestor"),
        ("{accounts: [{name: vision}, {name: b, parent: visoin}]}", "did you mean vision?"),
        ("{accounts: [{name: root}]}", "reserved"),
        ("{accounts: [{name: 'a,b'}]}", "is not allowed"),
        ("{accounts: [{name: a, qos: high}]}", "there is no QOS high"),
        ("{users: [{name: ada}]}", "ada is in no account"),
        ("{accounts: [{name: a, users: ada}], users: [{name: ada, default_account: b}]}", "not a member of b"),
        ("{user_limits: {gpus: 1}}", "only users who have an account"),
        ("{database: {host: db}}", "needs its password"),
        ("{database: {password: hunter2}}", "a secret does not belong in this file"),
        ("{slurmdbd: {StoragePass: hunter2}}", "use database.password"),
        ("{slurmdbd: {PurgeJobAftr: 1}}", "PurgeJobAfter"),
        ("{shared: true}", "is for an additional cluster"),
        ("true\n" + SOUTH % "{shared: true, qos: [{name: q}]}", "belongs to the whole database"),
    ],
)
def test_bad_input_is_named(cluster, text, message):
    with pytest.raises(ConfigError, match=rf"config.yml:\d: .*{re.escape(message)}") as refusal:
        cluster(f"accounting: {text}")
    assert "hunter2" not in str(refusal.value)

import pytest

TWO = {
    "association": "vision||root|1||||||\nvision|ada||1||||||\nspeech||root|1||||||\nspeech|bob||1||||||",
    "qos": "low|0|||||||||\nhigh|0|||||||||",
}
MANAGED = {
    key: []
    for key in ("account vision", "account speech", "member ada vision", "member bob speech", "qos low", "qos high")
}
ALL = ["the accounts speech, vision (2 of 2)", "the QOS high, low (2 of 2)", "the account members ada, bob (2 of 2)"]


@pytest.mark.parametrize("rows", [TWO, {"cluster": None}], ids=["slurmdbd is up", "slurmdbd is down"])
def test_all_accounts_their_members_and_qos_need_consent(plan, rows):
    assert plan("{accounts: [{name: test}]}", MANAGED, **rows).mass_removals == ALL


def test_musters_own_records_do_not_count(plan):
    managed = {"qos low": [], "qos muster-north": [], "account vision": [], "account muster-guests": []}
    assert plan("{accounts: [{name: test}]}", managed, cluster=None).mass_removals == []


def test_members_who_move_to_another_account_are_not_removed(plan):
    found = plan("{qos: [{name: low}], accounts: [{name: vision, users: [ada, bob]}]}", MANAGED, **TWO)
    assert found.mass_removals == []


def test_the_members_of_a_group_that_cannot_be_read_are_not_removed(plan):
    accounts = "[{name: vision, groups: [eyes]}, {name: speech, groups: [ears]}]"
    assert plan(f"{{qos: [{{name: low}}], accounts: {accounts}}}", MANAGED, **TWO).mass_removals == []


def test_accounts_whose_members_are_closed_have_begun_to_leave(plan):
    closed = TWO["association"].replace("ada||1||||", "ada||1||||0").replace("bob||1||||", "bob||1||||0")
    found = plan("{qos: [{name: low}], accounts: [{name: test}]}", MANAGED, **TWO | {"association": closed})
    assert found.mass_removals == []

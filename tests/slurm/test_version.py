import pytest

from muster.slurm.version import DEFAULT, NEWEST_KNOWN, OLDEST, RELEASES, SlurmVersion, can_join


@pytest.mark.parametrize(
    ("text", "release"),
    [
        ("24.11", "24.11"),
        (" 24.11.5\n", "24.11"),
        ("22.05.8-4+deb12u3", "22.05"),
        ("slurm-wlm 22.05.8", "22.05"),
        ("slurm 25.11.0-0rc1", "25.11"),
        ("1:23.02.7-1.el9", "23.02"),
        ("21.08.5", "21.08"),
        ("26.11", "26.11"),
        ("28.02.1", "28.02"),
    ],
)
def test_versions_are_read_as_their_release(text, release):
    assert str(SlurmVersion.parse(text)) == release


@pytest.mark.parametrize("text", ["23.10", "22.5", "24.1", "26.02", "27.5", "27.13", "10.01"])
def test_a_release_that_never_existed_is_refused(text):
    with pytest.raises(ValueError, match=f"no release {text}; did you mean"):
        SlurmVersion.parse(text)


@pytest.mark.parametrize("text", ["", "latest", "24", "24.115", "24.11 or so", "2024.11"])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="not a Slurm version"):
        SlurmVersion.parse(text)


def test_releases_are_ordered():
    assert list(RELEASES) == sorted(RELEASES)
    assert [str(version) for version in (OLDEST, DEFAULT, NEWEST_KNOWN)] == ["22.05", "24.11", "26.05"]


@pytest.mark.parametrize(
    ("node", "controller", "joins"),
    [
        ("22.05", "22.05", True),
        ("20.11", "22.05", True),
        ("23.02", "22.05", False),
        ("22.05", "23.11", True),
        ("22.05", "24.05", False),
        ("22.05", "24.11", False),
        ("23.02", "24.11", True),
        ("23.02", "25.05", False),
        ("25.11", "27.05", True),
        ("25.05", "27.05", False),
    ],
)
def test_a_node_joins_within_the_controllers_window(node, controller, joins):
    assert can_join(SlurmVersion.parse(node), SlurmVersion.parse(controller)) is joins

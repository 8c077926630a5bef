import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster.slurm.hostlist import expand, fold, natural_key

NAMES = st.builds(
    lambda prefix, number, width, suffix: f"{prefix}{number:0{width}}{suffix}",
    st.sampled_from(["n", "r1n", "10.0.0.", ""]),
    st.integers(0, 12) | st.integers(97, 102),
    st.integers(1, 3),
    st.sampled_from(["", "", "", "-ib"]),
)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("", ""),
        ("b , a,,c d", "b a c d"),
        ("n[3, 1-2],n1", "n3 n1 n2 n1"),
        ("n[08-10]", "n08 n09 n10"),
        ("n[8-010]", "n8 n9 n10"),
        ("n1[08-09]", "n108 n109"),
        ("r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2"),
        ("a[1-2]b[1-2]c[1-2]", "a1b1c1 a1b1c2 a2b1c1 a2b1c2 a1b2c1 a1b2c2 a2b2c1 a2b2c2"),
        ("n[1-2].example.org", "n1.example.org n2.example.org"),
        ("192.0.2.[9-10]", "192.0.2.9 192.0.2.10"),
    ],
)
def test_expand_follows_slurm(text, names):
    assert expand(text) == names.split()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n[1-4", "do not pair up"),
        ("n1-4]", "do not pair up"),
        ("n[[1]]", "do not pair up"),
        ("n[]", "not a number"),
        ("n[1,]", "not a number"),
        ("n[a-c]", "not a number"),
        ("n[1-9/2]", "not a number"),
        ("n[-1]", "not a number"),
        ("n[\u0661]", "not a number"),
        ("n[4-1]", "runs backwards; write 1-4"),
        ("n[1-999999999999]", "more than 200,000 hosts"),
        ("a[1-1000]b[1-1000]", "more than 200,000 hosts"),
        ("a[1-150000],b[1-150000]", "more than 200,000 hosts"),
        pytest.param(f"n[{'9' * 5000}]", "digits", id="long number"),
        pytest.param(f"{'n' * 5000}[1-2]", "characters", id="long name"),
    ],
)
def test_expand_names_what_is_wrong(text, cause):
    with pytest.raises(ValueError, match=cause):
        expand(text)


def test_the_limit_is_inclusive():
    assert len(expand("n[1-2],m", limit=3)) == 3
    with pytest.raises(ValueError, match="more than 2 hosts"):
        expand("n[1-2],m", limit=2)


@pytest.mark.parametrize(
    ("names", "text"),
    [
        ("", ""),
        ("n1 n1", "n1"),
        ("n10 login n9 n7", "login,n[7,9-10]"),
        ("n09 n10", "n[09-10]"),
        ("n9 n010", "n[9,010]"),
        ("n1 n01 n2 n02", "n[1-2,01-02]"),
        ("n10-ib n2-ib", "n2-ib,n10-ib"),
        ("r10n1 r2n2 r2n1", "r2n[1-2],r10n1"),
    ],
)
def test_fold(names, text):
    assert fold(names.split()) == text


def test_fold_splits_a_range_that_slurm_would_refuse():
    assert fold(expand("n[1-100000]")) == "n[1-65536,65537-100000]"


@given(st.lists(NAMES, max_size=60))
def test_folding_keeps_the_names_whatever_their_order(names):
    text = fold(names)
    assert sorted(expand(text)) == sorted(set(names))
    assert fold(reversed(names)) == text
    assert not re.search(r"\][^,]", text)


@given(st.text("n01-,[] ", max_size=14))
def test_any_text_expands_and_folds_or_is_refused(text):
    names = []
    with contextlib.suppress(ValueError):
        names = expand(text, limit=2000)
    assert set(expand(fold(names))) == set(names)


def test_natural_order():
    names = ["7", "n", "n01", "n1", "n1a", "n2", "n10", "n-1", "r2n9", "r2n10", "r10n1"]
    assert sorted(names[1::2] + names[::2], key=natural_key) == names

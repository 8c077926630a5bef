import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster.errors import InputError
from muster.slurm.grammar import quote, read_lines


def read(text, **others):
    files = {"/etc/main": text} | {f"/etc/{name}": other for name, other in others.items()}
    return [(line.place, dict(line.pairs)) for line in read_lines(files, "/etc/main")]


@pytest.mark.parametrize(
    ("text", "pairs"),
    [
        ("\ufeffA=1\r\n", {"A": "1"}),
        ("  A = 1\tB= 2 # C=3", {"A": "1", "B": "2"}),
        ('A="x  y" B="" C=k=v', {"A": "x  y", "B": "", "C": "k=v"}),
        (r"A=x\#y", {"A": "x#y"}),
        (r"A=x\\#y", {"A": "x\\"}),
        ('A="x#y"', {"A": '"x'}),
        ("A= B=2", {"A": "B=2"}),
        ("A=1,\\ \r\n2 \\ # why\n B=3\\", {"A": "1,2", "B": "3"}),
        ("# A=1 \\\nB=2", None),
        ("A=x\u00a0y\u2028z", {"A": "x\u00a0y\u2028z"}),
    ],
)
def test_lines_are_read_as_slurm_reads_them(text, pairs):
    assert read(text) == ([("/etc/main:1", pairs)] if pairs else [("/etc/main:2", {"B": "2"})])


def test_includes_are_inlined_and_lines_keep_their_place():
    assert read("ClusterName=North\nINCLUDE /etc/%c\nA=1 \\\n B=2\nC=3", north="\ninclude ./last", last="D=4") == [
        ("/etc/main:1", {"ClusterName": "North"}),
        ("/etc/last:1", {"D": "4"}),
        ("/etc/main:3", {"A": "1", "B": "2"}),
        ("/etc/main:5", {"C": "3"}),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A=1 B=", "B has no value"),
        ("A=two words", "after the value of A"),
        ("hello", "found 'hello'"),
        ("Include gone", "/etc/gone is missing"),
        ("Include main", "loop"),
        ("Include %c.conf", "before ClusterName"),
        ("Include a b", "one file name"),
    ],
)
def test_errors_name_the_line(text, cause):
    with pytest.raises(InputError, match=f"^/etc/main:2: .*{cause}"):
        read(f"\n{text}")


def test_includes_cannot_nest_or_multiply_without_end():
    with pytest.raises(InputError, match="nested more than"):
        read("Include f0", **{f"f{n}": f"Include f{n + 1}" for n in range(40)})
    with pytest.raises(InputError, match="files are included"):
        read("Include f0", f9="", **{f"f{n}": f"Include f{n + 1}\n" * 10 for n in range(9)})


def test_quote_changes_only_what_it_must():
    values = ["/a,b=c", "", "a b", "a#b", "a\\"]
    assert [quote(value) for value in values] == ["/a,b=c", '""', '"a b"', r"a\#b", r'"a\\"']


@pytest.mark.parametrize(("value", "name"), [("a\n", "a newline"), ('a"', "a double quote"), ("\0", r"U\+0000")])
def test_quote_names_what_cannot_be_written(value, name):
    with pytest.raises(ValueError, match=name):
        quote(value)


@given(st.lists(st.text(" \\#='a%\u00a0\u00e9", max_size=8), min_size=3, max_size=3))
def test_quoted_values_read_back_and_leave_their_neighbours_alone(values):
    first, second, third = values
    assert read(f"A={quote(first)} B={quote(second)}\nC={quote(third)}\n") == [
        ("/etc/main:1", {"A": first, "B": second}),
        ("/etc/main:2", {"C": third}),
    ]

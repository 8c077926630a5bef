import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster.slurm.times import format_duration, format_slurm_time, parse_duration


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("96h", "4-00:00:00"),
        ("2D", "2-00:00:00"),
        (" 1d 12 H ", "1-12:00:00"),
        ("2 weeks", "14-00:00:00"),
        ("90m", "01:30:00"),
        ("30s", "00:01:00"),
        ("0", "00:00:00"),
        ("90", "01:30:00"),
        ("10:00", "00:10:00"),
        ("10:01", "00:11:00"),
        ("23:59:01", "1-00:00:00"),
        ("168:00:00", "7-00:00:00"),
        ("0-5", "05:00:00"),
        ("1-2:30", "1-02:30:00"),
        ("1-2:3:0", "1-02:03:00"),
        ("Infinite", "UNLIMITED"),
        ("UNLIMITED", "UNLIMITED"),
    ],
)
def test_times_print_as_scontrol_does(text, printed):
    assert format_slurm_time(parse_duration(text)) == printed


def test_parsing_keeps_seconds():
    assert parse_duration("1m30s") == parse_duration("1:30") == 90


@pytest.mark.parametrize("text", ["", "h", "soon", "1.5h", "-5", "1h1h", "1h30", "1 2h", "1:2:3:4", "1-", "1-2-3"])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="not a length of time"):
        parse_duration(text)


def test_a_time_that_would_overflow_in_slurm_is_refused():
    with pytest.raises(ValueError, match="write UNLIMITED"):
        parse_duration("99999d")


@given(st.integers(0, 10**9))
def test_a_printed_time_reads_back_rounded_up(seconds):
    assert 0 <= parse_duration(format_slurm_time(seconds)) - seconds < 60


@pytest.mark.parametrize("text", ["90s", "90m", "36h", "15d"])
def test_a_duration_is_written_in_its_largest_whole_unit(text):
    assert format_duration(parse_duration(text)) == text

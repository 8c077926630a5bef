"""The example file, the examples in the manual and the reference are right for today's schema."""

import re
from pathlib import Path

import pytest

from muster.render.offline import render_site
from muster.site.load import load
from tools import config_reference

ROOT = Path(__file__).resolve().parents[3]
EXAMPLES = {
    f"{page.name}-{number}": block
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    for number, block in enumerate(re.findall(r"(?ms)^```yaml\n(name:.*?)^```", page.read_text()), start=1)
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_examples_in_the_manual_validate_and_render(name):
    assert render_site(load(EXAMPLES[name].encode(), name, read_file=lambda path: b""))


def test_the_example_file_is_valid_with_and_without_its_commented_keys():
    text = (ROOT / "config.yml.example").read_text()
    assert load(text.encode()).warnings == ()
    body = text[text.index("name: north") :]
    assert "north/cyclecloud.txt" in render_site(load(re.sub(r"(?m)^( *)# ", r"\1", body).encode()))


def test_the_reference_is_current():
    assert config_reference.PAGE.read_text() == config_reference.page(), "run python tools/config_reference.py"

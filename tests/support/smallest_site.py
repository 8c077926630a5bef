import pytest

from muster.config.problems import ConfigError
from muster.site.load import load

SMALLEST = "name: north\ncontroller: ctl\n"
QUEUE = "queues: [{name: batch, nodes: n1}]\n"


@pytest.fixture
def site():
    """Loads the text as line 3 onwards of a config that is otherwise the smallest."""

    def read(text, **options):
        return load((SMALLEST + text + "\n" + ("" if "queues:" in text else QUEUE)).encode(), **options)

    return read


@pytest.fixture
def errors(site):
    def read(text, **options):
        with pytest.raises(ConfigError) as refusal:
            site(text, **options)
        return list(refusal.value.messages)

    return read

import pytest

from muster.render.facts import Facts, Host
from muster.site.load import load
from muster.subjects.containers.resources import ROLE

HEAD = "name: north\ncontroller: ctl\nqueues: [{name: batch, nodes: n1}]\n"


@pytest.fixture
def cluster():
    return lambda text: load(f"{HEAD}containers: {text}".encode()).clusters[0]


@pytest.fixture
def files(cluster):
    """The role's files on one host, by path."""

    def render(text, name="n1", **options):
        own = cluster(text)
        host = Host(own, Facts(), own.kinds(name), name, group=own.nodes.get(name), **options)
        return {file.path: file for file in ROLE.state(host).files}

    return render

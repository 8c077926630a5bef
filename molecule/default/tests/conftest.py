from base64 import b64encode

import pytest


@pytest.fixture(autouse=True)
def _leave_the_file_as_found(site):
    """The next test's first apply brings the cluster back to it, which costs less than an apply of its own."""
    text = site.path.read_text()
    yield
    site.path.write_text(text)


@pytest.fixture
def assert_hides_munge_key(site):
    def check(output):
        key = bytes.fromhex(site.controller.check_output("od -An -v -tx1 /etc/munge/munge.key"))
        assert key.hex()[:40] not in output
        assert b64encode(key).decode()[:40] not in output

    return check

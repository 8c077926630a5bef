import pytest


@pytest.fixture(autouse=True)
def _leave_the_file_as_found(site):
    """The next test's first apply brings the cluster back to it, which costs less than an apply of its own."""
    text = site.path.read_text()
    yield
    site.path.write_text(text)

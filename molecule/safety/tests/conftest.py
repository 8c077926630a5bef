import pytest


@pytest.fixture(autouse=True)
def as_declared(site):
    """Each test ends its jobs and lifts its own drains. This puts the file back, and the site with it."""
    text = site.path.read_text()
    yield
    site.path.write_text(text)
    site.apply("--allow-mass-removal")

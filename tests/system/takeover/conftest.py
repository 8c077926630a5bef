from tests.release.conftest import release  # noqa: F401

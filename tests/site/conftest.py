from tests.support.smallest_site import errors, site  # noqa: F401

from tests.support.running_site import bare, site  # noqa: F401

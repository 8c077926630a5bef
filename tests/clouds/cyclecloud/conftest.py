from tests.support.cyclecloud_site import found, site  # noqa: F401

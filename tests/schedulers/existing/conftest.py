from tests.support.cyclecloud_site import found, site  # noqa: F401
from tests.support.stand_ins import only_loopback, slept  # noqa: F401

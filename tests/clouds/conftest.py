from tests.support.stand_ins import only_loopback, slept  # noqa: F401

"""The interface of a cloud backend, under its public name."""

from muster.clouds.drivers import connect
from muster.clouds.pool import Pool
from muster.clouds.protocol import Backend, CloudError, Vm, VmState

__all__ = ["Backend", "CloudError", "Pool", "Vm", "VmState", "connect"]

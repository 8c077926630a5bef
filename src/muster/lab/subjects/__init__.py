"""What each subject of config.yml needs in a lab.

A module's `rehearse` starts its stand-ins, and gives the cluster back with every real address and credential replaced.
Both `lab up` and each run under --lab call it, so it must be quick where all is in place.
"""

from muster.lab.subjects import accounting, azure, containers, cyclecloud, failover, gpu, images, storage

SUBJECTS = (
    gpu.rehearse,
    containers.rehearse,
    accounting.rehearse,
    storage.rehearse,
    failover.rehearse,
    cyclecloud.rehearse,
    azure.rehearse,
    images.rehearse,
)

"""What each subject needs in a lab.

A module's `rehearse` starts its stand-ins, and gives the cluster back with every real address and credential replaced.
Both `lab up` and each run under --lab call it, so it is quick where all is in place. `settings` are the options of
`lab up` by name, such as `cyclecloud_status` and `undeletable_arrays`; a run passes none.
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

"""What each role wants on a host. One module for each folder under roles/."""

from muster.render.roles import (
    accounting,
    apptainer,
    cloud,
    files,
    firewall,
    gpu,
    health,
    jobs,
    monitoring,
    mpi,
    munge,
    names,
    nfs_server,
    packages,
    rest,
    slurm_controller,
    slurm_login,
    slurm_node,
    storage,
    users,
)

FOUNDATION = (users.ROLE, packages.ROLE)
"""What these install can change what a host reports, so hosts are observed again after them."""

ROLES = (
    *FOUNDATION,
    names.ROLE,
    firewall.ROLE,
    nfs_server.ROLE,
    storage.ROLE,
    files.ROLE,
    munge.ROLE,
    mpi.ROLE,
    gpu.ROLE,
    apptainer.ROLE,
    slurm_login.ROLE,
    slurm_controller.ROLE,
    slurm_node.ROLE,
    jobs.ROLE,
    health.ROLE,
    rest.ROLE,
    accounting.ROLE,
    monitoring.ROLE,
    cloud.ROLE,
)
"""In the order in which they run. Slurm's own files are switched after all of them."""

"""The observer: what exists of a cluster's images, on this machine and in galleries."""

import os
from dataclasses import replace

from muster.backends.context import Context
from muster.builders import store
from muster.errors import InputError, MusterError
from muster.images.survey import Folder, Survey, gallery_queues, resolve
from muster.site.images import builder_of, node_images

_LARGEST_ROLE = 16 * 2**20


def observe(context: Context) -> Survey:
    cluster, images = context.cluster, node_images(context.cluster)
    if context.options.job == "destroy":
        return Survey()
    local = (image for image in images if builder_of(cluster, image) == "local")
    survey = Survey(
        on_disk={image.name: store.versions(store.folder_of(context, image)) for image in local},
        roles={name: _role(context, name) for image in images for name in image.roles},
    )
    azure = cluster.config.azure
    if not azure or not (azure.gallery or gallery_queues(cluster)):
        return survey
    # Only here, since it needs Azure's SDK.
    from muster.builders.gallery_survey import surveyed

    survey = surveyed(context, survey)
    boots, remarks = resolve(cluster, survey.galleries)
    lacking = [queue for queue, image in boots.items() if image is None]
    if cluster.has_own_scheduler and lacking:
        why = remarks.get(lacking[0]) or next(iter(survey.troubles.values()))
        raise MusterError(f"the queue {lacking[0]} has no image to boot: {why}")
    return replace(survey, boots=boots, remarks=remarks)


def _role(context: Context, name: str) -> Folder:
    folder = context.path_of(name)
    if not any(folder.glob("tasks/main.y*ml")):
        raise InputError(f"images: {folder} is not a role, as it has no tasks/main.yml; paths start at config.yml")
    paths = [
        path for path in sorted(folder.rglob("*")) if path.is_file() and ".git" not in path.relative_to(folder).parts
    ]
    try:
        if sum(path.stat().st_size for path in paths) > _LARGEST_ROLE:
            raise InputError(f"images: the role {name} is larger than 16 MiB; ship its large files as a package")
        return {str(path.relative_to(folder)): (os.access(path, os.X_OK), path.read_bytes()) for path in paths}
    except OSError as error:
        raise InputError(f"images: cannot read {error.filename}: {error.strerror}") from None

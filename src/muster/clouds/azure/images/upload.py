"""Put a local version's VHD in the gallery, by way of a managed disk."""

import ssl
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event
from typing import Any

import httpx

from muster.clouds.azure.api.arm import REPEATABLE
from muster.clouds.azure.api.session import open_arm
from muster.clouds.azure.images import bodies, gallery
from muster.clouds.azure.images.gallery import Publication, awaited
from muster.clouds.azure.settings import section
from muster.errors import MusterError
from muster.plan.local import LocalContext
from muster.subjects.images.build.journal import Journal, journal
from muster.subjects.images.build.store import folder_of
from muster.subjects.images.config import Image
from muster.subjects.images.versions import Version
from muster.text import name_of

_LARGEST_WRITE = 4 * 2**20
_AT_ONCE = 8
_PAUSES = (0, 1, 5, 20)


def upload(context: LocalContext, image: Image, version: Version) -> str:
    arm, vhd = open_arm(context), folder_of(context, image) / version.name / "disk.vhd"
    publication = Publication(context, arm, image, version.name, version.fingerprint)
    disk = arm.place.id_of("Microsoft.Compute/disks", image.name, "upload", context.options.run_id[:6])
    disks, names = arm.compute.disks, (arm.place.group, name_of(disk))
    with journal(context, image, "upload") as log, gallery.cleaned_up(arm, log) as made:
        log.step(f"uploading {version.name}")
        publication.prepare()
        made.append(disk)
        arm.put(disk, bodies.upload_disk(context.cluster, vhd.stat().st_size))
        body: Any = {"access": "Write", "durationInSeconds": image.timeout}
        access = awaited(log, disks.begin_grant_access(*names, body, **REPEATABLE))
        _send(context, log, vhd, access.access_sas)
        awaited(log, disks.begin_revoke_access(*names, **REPEATABLE))
        log.step(f"publishing {version.name}")
        made.append(publication.id)
        publication.create(log, {"osDiskImage": {"source": {"id": disk}}})
        publication.release(log)
        made.remove(publication.id)
    return f"the image {image.name} {version.name} is published"


def _pages(vhd: Path, share: int) -> Iterator[tuple[int, bytes]]:
    """One sender's part. A new blob reads as zeros, so those are not sent."""
    with vhd.open("rb") as file:
        for offset in range(share * _LARGEST_WRITE, vhd.stat().st_size, _AT_ONCE * _LARGEST_WRITE):
            file.seek(offset)
            if (data := file.read(_LARGEST_WRITE)) != bytes(len(data)):
                yield offset, data


def _send(context: LocalContext, log: Journal, vhd: Path, url: str) -> None:
    trusted = section(context.cluster).ca_file
    tls = ssl.create_default_context(cafile=context.path_of(trusted)) if trusted else True
    given_up = Event()

    def send(share: int) -> None:
        for offset, data in _pages(vhd, share):
            if given_up.is_set():
                return
            _put(client, url, offset, data)

    with (
        httpx.Client(verify=tls, trust_env=not context.options.lab, timeout=120) as client,
        ThreadPoolExecutor(_AT_ONCE) as threads,
    ):
        senders = [threads.submit(send, share) for share in range(_AT_ONCE)]
        try:
            log.wait(lambda seconds: not wait(senders, seconds).not_done)
        finally:
            given_up.set()
    for sender in senders:
        sender.result()


def _put(client: httpx.Client, url: str, offset: int, data: bytes) -> None:
    """The URL is a secret, so no error quotes it."""
    headers = {"x-ms-page-write": "update", "x-ms-range": f"bytes={offset}-{offset + len(data) - 1}"}
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            status = client.put(f"{url}&comp=page", headers=headers, content=data).status_code
        except httpx.HTTPError as error:
            cause = type(error).__name__
            continue
        if status == httpx.codes.CREATED:
            return
        cause = f"status {status}"
        if status < httpx.codes.INTERNAL_SERVER_ERROR and status != httpx.codes.TOO_MANY_REQUESTS:
            break
    raise MusterError(f"Azure's storage did not take the disk: {cause}")

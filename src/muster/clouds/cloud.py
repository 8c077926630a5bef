"""A cloud is a subject whose name is a queue's `backend`, and its section's key."""

from typing import TYPE_CHECKING

from muster.subject import Subject

if TYPE_CHECKING:
    from muster.clouds.provider import Provider


class Cloud(Subject):
    def provider(self) -> "Provider":
        raise NotImplementedError

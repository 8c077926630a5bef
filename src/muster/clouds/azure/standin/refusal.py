"""An error reply."""

from collections.abc import Mapping

from muster.clouds.azure.names import Json


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] = {}) -> None:
        self.status, self.headers = status, headers
        self.error: Json = {"code": code, "message": message}

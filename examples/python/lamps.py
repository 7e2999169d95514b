"""The devices. A real plugin would dial an address from the handle's properties."""

import json
from http import HTTPStatus

RESOURCE = "lamp:light"
MODULE, REVISION = "lamp", "2026-01-01"
YANG = """module lamp {
  namespace "urn:example:lamp"; prefix lamp; revision 2026-01-01;
  container light { leaf percent { type uint8 { range "0..100"; } } }
}"""


class Refused(Exception):
    """Nothing was done. The client sees the text."""

    def __init__(self, status: HTTPStatus, text: str) -> None:
        super().__init__(text)
        self.status = status


class Lamps:
    def __init__(self) -> None:
        self._percent: dict[str, int] = {}

    def read(self, lamp: str, resource: str) -> dict[str, object]:
        if resource not in (RESOURCE, "/"):
            raise Refused(HTTPStatus.NOT_FOUND, f"a lamp has only {RESOURCE}")
        return {RESOURCE: {"percent": self._percent.get(lamp, 0)}}

    def replace(self, lamp: str, resource: str, data: bytes) -> None:
        if resource != RESOURCE:
            raise Refused(HTTPStatus.NOT_FOUND, f"a lamp has only {RESOURCE}")
        try:
            percent = json.loads(data)[RESOURCE]["percent"]
        except (ValueError, LookupError, TypeError):
            percent = None
        if type(percent) is not int or not 0 <= percent <= 100:
            raise Refused(HTTPStatus.BAD_REQUEST, "percent must be from 0 to 100")
        self._percent[lamp] = percent

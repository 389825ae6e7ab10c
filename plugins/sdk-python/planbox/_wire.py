"""JSON and errors at the component's edge."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from componentize_py_types import Err

Json = Any
"""A dict, list, str, int, float, bool or None."""

T = TypeVar("T")


class Error(Exception):
    """Why something could not be done. The host's calls raise it, and so may a plugin.

    `code` is `denied`, `not-found`, `invalid`, `limit`, `timeout`, `failed` and so on.
    """

    def __init__(self, message: str, code: str = "failed") -> None:
        super().__init__(message)
        self.message = message
        self.code = code


def call(function: Callable[..., T], *arguments: object) -> T:
    """Calls the host, and raises its problem as an `Error`."""
    try:
        return function(*arguments)
    except Err as error:
        raise Error(error.value.message, error.value.code) from None


def encode(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))


def to_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content

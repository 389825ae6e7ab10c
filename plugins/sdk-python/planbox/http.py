"""HTTP requests, under a `net:` grant."""

from collections.abc import Mapping
from dataclasses import dataclass

from wit_world.imports import http as _host

from ._wire import call, to_bytes


@dataclass(frozen=True)
class Response:
    """A server's answer. Header names are in lower case."""

    status: int
    headers: list[tuple[str, str]]
    body: bytes


def fetch(
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: str | bytes = b"",
) -> Response:
    """Makes one request, and follows redirects to granted hosts. A 404 is not an error."""
    pairs = list((headers or {}).items())
    return Response(**vars(call(_host.fetch, method, url, pairs, to_bytes(body))))

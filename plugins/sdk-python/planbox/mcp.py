"""The tools of MCP servers, under an `mcp:` grant."""

import json
from collections.abc import Mapping

from wit_world.imports import mcp as _host

from . import _wire
from ._wire import Json


def tools() -> Json:
    """The granted tools, each with its `server`, `name`, `description` and `input_schema`."""
    return json.loads(_wire.call(_host.tools))


def call(server: str, tool: str, arguments: Mapping[str, Json] | None = None) -> Json:
    """Calls a tool, and gives its `text`, `structured` and `is_error`."""
    return json.loads(_wire.call(_host.call, server, tool, _wire.encode(dict(arguments or {}))))

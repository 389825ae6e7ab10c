"""Turn-by-turn access to a model, for plugins that bring their own tool loop."""

import json
from collections.abc import Sequence
from typing import TypedDict

from wit_world.imports import model as _host

from ._wire import Json, call, encode


class ToolSpec(TypedDict):
    name: str
    description: str
    input_schema: Json


class ToolCall(TypedDict):
    id: str
    name: str
    input: Json


class ToolResult(TypedDict):
    id: str
    content: str
    is_error: bool


class Turn(TypedDict):
    """The model's turn. It has finished when there are no tool calls."""

    text: str
    tool_calls: list[ToolCall]
    usage: dict[str, float | None]


class Conversation:
    """A conversation, whose history the host keeps."""

    def __init__(
        self, *, tier: str | None = None, system: str = "", tools: Sequence[ToolSpec] = ()
    ) -> None:
        self._host = _host.Conversation(encode({"tier": tier, "system": system, "tools": tools}))

    def say(self, text: str) -> Turn:
        """Sends the user's text."""
        return self._send({"text": text})

    def answer(self, results: list[ToolResult]) -> Turn:
        """Answers every tool call of the last turn."""
        return self._send({"tool_results": results})

    def _send(self, message: Json) -> Turn:
        turn: Turn = json.loads(call(self._host.send, encode(message)))
        return turn

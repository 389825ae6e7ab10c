"""A fresh agent with no history, under the `agent` grant."""

import json
from dataclasses import dataclass
from typing import Literal

from wit_world.imports import agent as _host

from ._wire import Json, call, encode

Tool = Literal["read", "glob", "grep", "write", "edit", "run", "ask", "mcp"]


@dataclass(frozen=True)
class Reply:
    """An agent's last word, and its tokens and cost where the back end gives them."""

    text: str
    usage: dict[str, float | None]


def run(
    prompt: str,
    *,
    tier: str | None = None,
    tools: list[Tool] | None = None,
    max_turns: int | None = None,
    max_context_tokens: int | None = None,
    reply_schema: Json = None,
) -> Reply:
    """Runs an agent until it is done: by default on the attempt's tier, with every tool."""
    options = {
        "tier": tier,
        "tools": tools,
        "max_turns": max_turns,
        "max_context_tokens": max_context_tokens,
        "reply_schema": reply_schema,
    }
    reply = call(_host.run, prompt, encode(options))
    return Reply(reply.text, json.loads(reply.usage))


def describe(tier: str) -> Json:
    """A tier's `backend`, `model` and `read_only_paths`."""
    return json.loads(call(_host.describe, tier))

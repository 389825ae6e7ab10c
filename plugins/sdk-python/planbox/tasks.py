"""Child tasks, each with its own sandbox, validators, policy and report entry."""

import json

from wit_world.imports import tasks as _host

from ._wire import Json, call, encode


def run(plan: Json) -> Json:
    """Runs a plan to its end, and gives its `status` and `tasks`. A failed task is no error."""
    return json.loads(call(_host.run, encode(plan)))


def check(plan: Json) -> list[str]:
    """The static checks alone: one message for each problem."""
    return _host.check(encode(plan))


def plugins() -> Json:
    """The installed plugins, each with its `name`, `role`, `description` and `input_schema`."""
    return json.loads(_host.plugins())


def literal(value: Json) -> Json:
    """Escapes every `${`, so that text from a user or a model stays text in a child's inputs."""
    if isinstance(value, str):
        return value.replace("${", "$${")
    if isinstance(value, list | tuple):
        return [literal(item) for item in value]
    if isinstance(value, dict):
        return {key: literal(field) for key, field in value.items()}
    return value

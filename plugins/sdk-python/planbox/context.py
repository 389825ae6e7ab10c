"""The attempt that the current call belongs to."""

import json

from wit_world.imports import context as _host

from ._wire import Json


def name() -> str:
    """The name under which this plugin was called; one component may serve several."""
    return _host.name()


def task_id() -> str:
    """For example `map[3]`."""
    return _host.task_id()


def attempt() -> int:
    """Counts from 1."""
    return _host.attempt()


def inputs() -> Json:
    """The task's resolved inputs, for validators and policies."""
    return json.loads(_host.inputs())


def tier() -> str:
    """The model tier of this attempt."""
    return _host.tier()


def feedback() -> str | None:
    """What the policy passed on from the failed attempt before this one."""
    return _host.feedback()


def expected_schemas() -> list[tuple[str, Json]]:
    """The validators that will judge the output, each with its configuration."""
    return [(schema, json.loads(config)) for schema, config in _host.expected_schemas()]


def project_root() -> str:
    """The absolute path that relative paths start from."""
    return _host.project_root()


def workspace() -> str:
    """The absolute path of this run's folder. New files may be written under its `artefacts/`."""
    return _host.workspace()


def home() -> str | None:
    """The folder that the plugin came from."""
    return _host.home()


def scratch() -> str:
    """A writable folder of this attempt's own."""
    return _host.scratch()


def env(name: str) -> str | None:
    """An environment variable, if it is set and granted."""
    return _host.env(name)


def is_recheck() -> bool:
    """Whether a validator is asked again, because the task's changes were merged with others."""
    return _host.is_recheck()


def is_new(change: str) -> bool:
    """Guards effects that an earlier version of the plugin did not have.

    It is false while a resume or a replay follows a record that never asked about `change`:
    leave them out to stay on it.
    """
    return _host.is_new(change)


def log(message: str) -> None:
    """Adds a line to the attempt's log, as `print` does."""
    _host.log(message)


def concern(message: str) -> None:
    """Notes a doubt in the report without failing the task."""
    _host.concern(message)


def sleep(seconds: float) -> None:
    """Waits without using CPU time. Unlike `time.sleep`, a replay skips it."""
    _host.sleep(max(0, round(seconds * 1000)))

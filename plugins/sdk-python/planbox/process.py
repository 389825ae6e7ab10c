"""Starting programs, under a `run:` grant."""

from collections.abc import Mapping
from dataclasses import dataclass

from wit_world.imports import copies as _copies
from wit_world.imports import process as _host

from ._wire import call, encode


@dataclass(frozen=True)
class Finished:
    """How a program ended. `exit_code` is None when a signal ended it."""

    exit_code: int | None
    stdout: bytes
    stderr: bytes
    truncated: bool


def run(
    argv: list[str],
    *,
    cwd: str | None = None,
    stdin: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout_s: float | None = None,
) -> Finished:
    """Runs a program to its end, with no shell. An exit code other than 0 is not an error."""
    options = {"cwd": cwd, "stdin": stdin, "env": dict(env or {}), "timeout_s": timeout_s}
    return Finished(**vars(call(_host.run, argv, encode(options))))


def run_at(
    commit: str,
    argv: list[str],
    *,
    cwd: str | None = None,
    stdin: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout_s: float | None = None,
) -> Finished:
    """As `run`, but in a throw-away copy of the project at `commit`, which is an id or `HEAD`."""
    options = {"cwd": cwd, "stdin": stdin, "env": dict(env or {}), "timeout_s": timeout_s}
    return Finished(**vars(call(_copies.run, commit, argv, encode(options))))

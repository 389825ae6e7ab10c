"""Write planbox plugins in Python.

Define the function for your role in `plugin.py`:

    def run(inputs) -> str or a JSON value                    a skill
    def check(output, config) -> list of errors, or Pass      a validator
    def decide(failure, config) -> Decision                   a policy
    def apply(value, argument) -> a JSON value                a helper

The modules reach the host, so they work only inside planbox.
"""

from . import agent, context, files, http, human, mcp, model, process, tasks
from ._roles import (
    AbortPlan,
    Accept,
    Blocked,
    BundleItem,
    Decision,
    Denial,
    Failure,
    Pass,
    Retry,
    SkipDependents,
    Verdict,
)
from ._wire import Error, Json

__all__ = [
    "AbortPlan",
    "Accept",
    "Blocked",
    "BundleItem",
    "Decision",
    "Denial",
    "Error",
    "Failure",
    "Json",
    "Pass",
    "Retry",
    "SkipDependents",
    "Verdict",
    "agent",
    "context",
    "files",
    "http",
    "human",
    "mcp",
    "model",
    "process",
    "tasks",
]

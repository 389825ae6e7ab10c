"""What each role takes and gives."""

from dataclasses import dataclass

from ._wire import Json


class Blocked(Exception):
    """Raised by a skill or validator: the task cannot be done, and a retry would not help."""


@dataclass(frozen=True)
class BundleItem:
    """One instance within a family-bundle."""

    task_id: str
    attempt: int
    inputs: Json
    feedback: str | None


@dataclass(frozen=True)
class Pass:
    """The output is good. `text` is stored in its place, and `parsed` is what refs read."""

    text: str | None = None
    parsed: Json = None


Verdict = list[str] | Pass
"""A list has one message for each fault, so an empty one is a pass."""


@dataclass(frozen=True)
class Denial:
    """A request that the host refused, and the grant that would allow it."""

    message: str
    grant: str | None


@dataclass(frozen=True)
class Failure:
    """What went wrong in an attempt.

    `kind` is `validation`, `validator-error`, `blocked`, `crash`, `conflict` and so on.
    `source` is the plugin that failed, or that rejected the output.
    """

    kind: str
    source: str
    errors: list[str]
    retries_used: int
    retries_allowed: int
    output: str | None
    denials: list[Denial]


@dataclass(frozen=True)
class Retry:
    """Makes another attempt, perhaps with feedback for the skill, on another tier or later.

    With `fresh`, an isolated task starts again from the project, without its changes so far.
    """

    feedback: str | None = None
    tier: str | None = None
    delay_ms: int = 0
    fresh: bool = False


@dataclass(frozen=True)
class Accept:
    """Waives the failed rule, with this concern in the report. Later rules still run."""

    reason: str


@dataclass(frozen=True)
class SkipDependents:
    """Fails the task. Other branches go on."""

    reason: str


@dataclass(frozen=True)
class AbortPlan:
    """Fails the task, and starts nothing more."""

    reason: str


Decision = Retry | Accept | SkipDependents | AbortPlan

"""Questions for the user. With nobody to ask, the run pauses and the call returns on resume."""

from wit_world.imports import human as _host

from ._wire import call


def ask(question: str, choices: list[str] | None = None) -> str:
    """Asks for one of `choices`, or without any for free text."""
    return call(_host.ask, question, choices or [])


def approve(summary: str) -> bool:
    """Asks whether to go ahead with a plan. `--yes` answers this and nothing else."""
    return call(_host.approve, summary)

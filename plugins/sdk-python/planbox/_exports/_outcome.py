from wit_world.imports.types import Outcome, Outcome_Blocked, Outcome_Done

from .._roles import Blocked
from .._wire import Error, encode


def outcome(result: object) -> Outcome:
    if result is None:
        raise Error("it returned None; return text or a JSON value", "invalid")
    if isinstance(result, Blocked):
        return Outcome_Blocked(str(result))
    if isinstance(result, Exception):
        raise result
    return Outcome_Done(result if isinstance(result, str) else encode(result))

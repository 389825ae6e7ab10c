import json

from wit_world.exports import policy as wit

from .._roles import AbortPlan, Accept, Denial, Failure, Retry, SkipDependents
from .._wire import Error, encode
from . import answer, function

_decide = function("decide")


class Policy:
    def decide(self, failure: wit.Failure, config: str) -> wit.Decision:
        return answer(lambda: _decision(_decide(_failure(failure), json.loads(config))))


def _failure(failure: wit.Failure) -> Failure:
    details = json.loads(failure.details)
    return Failure(
        kind=failure.kind,
        source=failure.source,
        errors=failure.errors,
        retries_used=failure.retries_used,
        retries_allowed=failure.retries_allowed,
        output=details["output"],
        denials=[Denial(denial["message"], denial.get("grant")) for denial in details["denials"]],
    )


def _decision(decision: object) -> wit.Decision:
    match decision:
        case Retry():
            return wit.Decision_Retry(encode(vars(decision)))
        case Accept(reason):
            return wit.Decision_Accept(str(reason))
        case SkipDependents(reason):
            return wit.Decision_SkipDependents(str(reason))
        case AbortPlan(reason):
            return wit.Decision_AbortPlan(str(reason))
    expected = "Retry, Accept, SkipDependents or AbortPlan"
    raise Error(f"it returned {decision!r}; return {expected}", "invalid")

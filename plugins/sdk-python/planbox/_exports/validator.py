import json

from wit_world.exports import validator as wit

from .._roles import Blocked, Pass
from .._wire import Error, encode
from . import answer, function

_check = function("check")


class Validator:
    def check(self, output: str, config: str) -> wit.Verdict:
        def work() -> wit.Verdict:
            try:
                return _verdict(_check(output, json.loads(config)))
            except Blocked as blocked:
                return wit.Verdict_Blocked(str(blocked))

        return answer(work)


def _verdict(verdict: object) -> wit.Verdict:
    match verdict:
        case Pass(text=str() | None as text, parsed=parsed):
            return wit.Verdict_Pass(wit.Accepted(text, None if parsed is None else encode(parsed)))
        case list([]):
            return _verdict(Pass())
        case list(errors):
            return wit.Verdict_Fail([str(error) for error in errors])
    # A forgotten `return` must not let an output through.
    raise Error(f"it returned {verdict!r}; return a list of errors, or Pass", "invalid")

import json

from wit_world.imports.types import Outcome

from .._roles import Blocked
from . import answer, function
from ._outcome import outcome

_run = function("run")


class Skill:
    def run(self, inputs: str) -> Outcome:
        def work() -> Outcome:
            try:
                return outcome(_run(json.loads(inputs)))
            except Blocked as blocked:
                return outcome(blocked)

        return answer(work)

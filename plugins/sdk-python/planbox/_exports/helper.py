import json

from .._wire import encode
from . import answer, function

_apply = function("apply")


class Helper:
    def apply(self, value: str, argument: str | None) -> str:
        return answer(lambda: encode(_apply(json.loads(value), json.loads(argument or "null"))))

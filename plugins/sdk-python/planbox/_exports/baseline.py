import json

from .._wire import encode
from . import answer, function

_capture = function("capture")


class Baseline:
    def capture(self, config: str) -> str:
        return answer(lambda: encode(_capture(json.loads(config))))

import json
from functools import partial

from componentize_py_types import Err, Ok, Result
from wit_world.imports.types import Outcome, Problem

from .._roles import Blocked, BundleItem
from . import answer, function
from ._outcome import outcome

_run_bundle = function("run_bundle")


class Bundle:
    def run_bundle(self, key: str, items: list[str]) -> list[Result[Outcome, Problem]]:
        def work() -> list[object]:
            try:
                return list(_run_bundle(key, [_item(item) for item in items]))
            except Blocked as blocked:
                return [blocked] * len(items)

        try:
            return [_result(result) for result in answer(work)]
        except Err as error:
            return [error] * len(items)


def _item(text: str) -> BundleItem:
    item = json.loads(text)
    return BundleItem(item["task_id"], item["attempt"], item["inputs"], item["feedback"])


def _result(result: object) -> Result[Outcome, Problem]:
    try:
        return Ok(answer(partial(outcome, result)))
    except Err as error:
        return error

import json
import re
from itertools import accumulate

from planbox import Blocked, Json, context, files


def run(inputs: Json) -> str:
    text = " ".join(files.read_text(inputs["path"]).split())
    feedback = context.feedback()
    if feedback is None:
        return text
    max_words = json.loads(feedback)["max_words"]
    beginnings = accumulate(re.split(r"(?<=[.!?]) ", text), lambda so_far, more: f"{so_far} {more}")
    fitting = [beginning for beginning in beginnings if len(beginning.split()) <= max_words]
    if not fitting:
        raise Blocked(f"the first sentence alone has more than {max_words} words")
    return fitting[-1]

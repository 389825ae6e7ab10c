"""See plugin.toml."""

import itertools
import json
import os
import random
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path

import semver
from planbox import (
    AbortPlan,
    Accept,
    Blocked,
    BundleItem,
    Decision,
    Error,
    Failure,
    Json,
    Pass,
    Retry,
    SkipDependents,
    Verdict,
    agent,
    context,
    files,
    http,
    human,
    model,
    process,
    tasks,
)


def note(on: str) -> None:
    context.log(on)
    context.concern(on)
    context.sleep(0.001)


def stat(on: str) -> Json:
    found = files.stat(on)
    return found and [found.is_dir, found.size]


def start(on: str) -> Json:
    finished = process.run([on, "status"], cwd=".", stdin="in", env={"A": "b"}, timeout_s=1.5)
    return [finished.exit_code, finished.stdout.decode(), finished.truncated]


def start_at(on: str) -> Json:
    finished = process.run_at(on, ["git", "status"], stdin="in")
    return [finished.exit_code, finished.stdout.decode()]


def fetch(on: str) -> Json:
    response = http.fetch(on, method="PUT", headers={"a": "b"}, body="sent")
    return [response.status, response.headers, response.body.decode()]


def delegate(on: str) -> Json:
    reply = agent.run(on, tier="opus", tools=["read"], max_turns=2, max_context_tokens=900)
    return [reply.text, reply.usage["output_tokens"]]


def converse(on: str) -> Json:
    tool = model.ToolSpec(name="look", description="Looks.", input_schema={"type": "object"})
    conversation = model.Conversation(tier="opus", system="Be brief.", tools=[tool])
    call = conversation.say(on)["tool_calls"][0]
    return conversation.answer([{"id": call["id"], "content": "seen", "is_error": False}])["text"]


def children(on: str) -> Json:
    plan = {"tasks": [{"id": "a", "inputs": tasks.literal({"text": on})}]}
    return [tasks.check(plan), tasks.run(plan)["status"], tasks.plugins()[0]["name"]]


def search(on: str) -> Json:
    line = files.search(on, ignore_case=True).lines[0]
    return [files.find("**/*.txt", exclude=["b"]), line.path, line.number, line.text]


def chatter(_: str) -> None:
    for _line in range(200):
        print("x" * 99)


def recurse(on: str) -> int:
    return recurse(on) + 1


def connect(on: str) -> None:
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", int(on)))


ACTS: dict[str, Callable[[str], Json]] = {
    "attempt": lambda _: [
        context.name(),
        context.task_id(),
        context.attempt(),
        context.tier(),
        context.feedback(),
        context.inputs(),
        context.expected_schemas(),
    ],
    "folders": lambda _: [
        context.project_root(),
        context.scratch().startswith(context.workspace()),
        context.home() is not None,
    ],
    "env": context.env,
    "note": note,
    "read": files.read_text,
    "write": lambda on: files.write(on, "é"),
    "remove": files.remove,
    "stat": stat,
    "list": lambda on: [[entry.path, entry.is_dir] for entry in files.list_dir(on)],
    "glob": lambda on: [[entry.path, entry.is_dir] for entry in files.glob(on)],
    "search": search,
    "run": start,
    "run_at": start_at,
    "history": lambda on: [context.is_recheck(), context.is_new(on)],
    "fetch": fetch,
    "agent": delegate,
    "describe": lambda on: agent.describe(on)["backend"],
    "converse": converse,
    "ask": lambda on: [human.ask(on), human.ask(on, ["a", "b"]), human.approve(on)],
    "tasks": children,
    "spin": lambda _: -1 in itertools.count(),
    "hoard": lambda _: [bytearray(1 << 20) for _ in itertools.count()],
    "flood": lambda _: "x" * (2 << 20),
    "chatter": chatter,
    # What the language itself offers.
    "print": print,
    "recurse": recurse,
    "exit": sys.exit,
    "nan": lambda _: float("nan"),
    "open": lambda on: Path(on).read_text(),
    "environ": lambda _: dict(os.environ),
    "connect": connect,
    "sample": lambda _: [time.time() * 1000, random.random()],
    "package": lambda on: str(semver.Version.parse(on).bump_minor()),
}


def run(inputs: Json) -> Json:
    act, on = inputs["act"], inputs.get("on", "")
    match act:
        case "say":
            return on
        case "block":
            raise Blocked(on)
        case "fail":
            raise ValueError(on)
        case "forget":
            return None
    try:
        return {"got": ACTS[act](on)}
    except Error as error:
        return {"code": error.code}


def run_bundle(key: str, items: list[BundleItem]) -> list[Json]:
    def result(item: BundleItem) -> Json:
        if item.inputs["act"] == "item":
            return [key, item.task_id, item.attempt, item.feedback]
        try:
            return run(item.inputs)
        except Blocked as blocked:
            return blocked
        except ValueError as error:
            return Error(str(error))

    return [result(item) for item in items]


def capture(config: Json) -> Json:
    found = files.stat("notes.txt")
    return found and found.size


def check(output: str, config: Json) -> Verdict | None:
    if config["baseline"] != capture(config):
        return ["changed"]
    if output == "block":
        raise Blocked("told to")
    verdicts: dict[str, Verdict | None] = {"pass": [], "tidy": Pass("tidied", [1]), "forget": None}
    return verdicts.get(output, ["one", "two"])


def decide(failure: Failure, config: Json) -> Decision | None:
    denials = [[denial.message, denial.grant] for denial in failure.denials]
    retries = [failure.retries_used, failure.retries_allowed]
    seen = [failure.source, failure.errors, *retries, failure.output, denials]
    decisions: dict[str, Decision | None] = {
        "retry": Retry(feedback="again", tier="opus", delay_ms=5),
        "afresh": Retry(fresh=True),
        "accept": Accept("waived"),
        "abort": AbortPlan("hopeless"),
        "skip": SkipDependents(json.dumps(seen, separators=(",", ":"))),
    }
    return decisions.get(config["decision"])


def apply(value: Json, argument: Json) -> Json:
    return [value, argument]

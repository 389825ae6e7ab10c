"""The same work, as planbox and each of its peers is given it."""

import json
import sys
from pathlib import Path

from measure import Bench, Job

Task = dict[str, object]


def plan(bench: Bench, tasks: list[Task], *flags: str, outputs: int = 0, version: int = 1) -> Job:
    lines = "".join(f"  - {json.dumps(task)}\n" for task in tasks)
    text = f"name: bench\nversion: {version}\nproject_root: .\ntasks:\n{lines}"
    argv = [str(bench.planbox), "run", "plan.yaml", "--workspace", "run", *flags]
    return Job(argv, {"plan.yaml": text}, outputs)


def emit(name: str, value: object, **inputs: object) -> Task:
    return {
        "id": name,
        "skill": "mock-emit",
        "inputs": {"output": {"value": value}, **inputs},
        "expected_output_schema": "json_obj",
    }


def each(count: int, task: Task) -> Task:
    spread = {"foreach": list(range(count)), "parallel_group": "all", "execution_mode": "subagents"}
    return task | spread


def fan_out(bench: Bench, count: int) -> Job:
    return plan(bench, [each(count, emit("task", "${item}"))], outputs=count)


def chain(bench: Bench, count: int) -> Job:
    tasks = [emit(f"t{n}", n) | {"depends_on": [f"t{n - 1}"] if n else []} for n in range(count)]
    return plan(bench, tasks, outputs=count)


def ninja(count: int, *, chained: bool) -> Job:
    edges = "".join(
        f"build {n}.json: emit {f'{n - 1}.json' if chained and n else ''}\n  n = {n}\n"
        for n in range(count)
    )
    rule = """rule emit\n  command = echo '{"value": $n}' > $out\n"""
    argv = [str(Path(sys.executable).with_name("ninja")), "-j2", "--quiet"]
    return Job(argv, {"build.ninja": rule + edges}, count)


def langgraph(count: int) -> Job:
    script = Path(__file__).resolve().with_name("langgraph_fan_out.py")
    return Job([sys.executable, script, str(count)], outputs=count)


def floor(bench: Bench, count: int) -> Job:
    return Job([bench.floor, str(count), bench.root], outputs=count)

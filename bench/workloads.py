"""Each workload, as the rows that it adds to the table."""

import os
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import copies
import jobs
import searching
import values
import watching
import workers
from jobs import each, emit, plan
from measure import Bench, Job, Series
from rows import Row, Rows, faster, within

PROBE = Path("tests/components/dist/test-probe.wasm")


def fan_out(bench: Bench) -> Rows:
    count = 10_000
    ours, ninja, langgraph, floor = bench.alternate(
        jobs.fan_out(bench, count),
        jobs.ninja(count, chained=False),
        jobs.langgraph(count),
        jobs.floor(bench, count),
    )
    yield Row("A fan-out of 10,000", f"{ours}, {ours.megabytes:.0f} MB")
    yield faster("… on ninja", ours, ninja, 2.5)
    yield faster("… on LangGraph", ours, langgraph, 20)
    yield within("… on the floor", ours, floor, 1.3)


def when(bench: Bench) -> Rows:
    count = 10_000
    task = each(count, emit("task", "${item}"))
    guarded = task | {"when": "${item} >= 0"}
    ours, plain = bench.alternate(
        *(plan(bench, [it], outputs=count, version=2) for it in (guarded, task))
    )
    yield Row("A fan-out of 10,000 with a `when` for each item", str(ours))
    yield within("… without it", ours, plain, 1.15)


def chain(bench: Bench) -> Rows:
    ours, ninja = bench.alternate(jobs.chain(bench, 10_000), jobs.ninja(10_000, chained=True))
    yield Row("A chain of 10,000", f"{ours}, {ours.megabytes:.0f} MB")
    yield faster("… on ninja", ours, ninja, 3.5)


def three(bench: Bench) -> Rows:
    ours, ninja = bench.alternate(
        jobs.chain(bench, 3), jobs.ninja(3, chained=True), rounds=bench.rounds * 10
    )
    yield Row("3 tasks", str(ours))
    yield within("… on ninja", ours, ninja, 5)


def scale(bench: Bench) -> Rows:
    small, large = bench.alternate(jobs.fan_out(bench, 10_000), jobs.fan_out(bench, 100_000))
    ratio = large.seconds / small.seconds
    measured = f"{large}, {ratio:.1f} times as long as 10,000; {large.megabytes:.0f} MB"
    is_met = ratio <= 12 and large.megabytes <= 200
    yield Row("A fan-out of 100,000", measured, "at most 12 times, 200 MB", is_met)

    for command, subject in [("check", "plan.yaml"), ("show", "run"), ("resume", "run")]:
        argv = [str(bench.planbox), command, subject]
        few, many = bench.alternate(*(Job(argv, folder=it.runs[0].folder) for it in (small, large)))
        ratio = many.seconds / few.seconds
        row = Row(f"`{command}` at 10,000 and 100,000", f"{few} and {many}: {ratio:.1f} times")
        if command == "resume":
            is_met = few.seconds < small.seconds and many.seconds < large.seconds
            row = replace(row, target="less than the run", is_met=is_met)
        yield row

    chains = (jobs.chain(bench, count).files for count in (10_000, 100_000))
    few, many = bench.alternate(*(Job([bench.planbox, "check", "plan.yaml"], it) for it in chains))
    measured = f"{few} and {many}: {many.seconds / few.seconds:.1f} times; {many.megabytes:.0f} MB"
    yield Row("`check` of chains of 10,000 and 100,000", measured, "400 MB", many.megabytes <= 400)


def critical_path(bench: Bench) -> Rows:
    rng = random.Random(1)
    tasks: list[jobs.Task] = []
    ends: list[int] = []
    for n in range(200):
        before = rng.sample(range(n), min(n, rng.randint(0, 3)))
        sleep = rng.randint(50, 500)
        ends.append(sleep + max((ends[other] for other in before), default=0))
        after = {"depends_on": [f"t{other}" for other in before], "execution_mode": "subagents"}
        tasks.append(emit(f"t{n}", n, sleep_ms=sleep) | after)
    (ours,) = bench.alternate(plan(bench, tasks, "--jobs", "200", outputs=200))
    over = ours.seconds * 1000 / max(ends) - 1
    measured = f"{ours}, {over:.1%} over the critical path"
    yield Row("200 sleeping tasks in a random DAG", measured, "at most 3%", over <= 0.03)


def waiting(bench: Bench) -> Rows:
    def asleep(count: int) -> Job:
        task = each(count, emit("task", "${item}", sleep_ms=3000))
        return plan(bench, [task], "--jobs", "1000", outputs=count)

    one, all_of_them = bench.alternate(asleep(1), asleep(1000))
    cost = (all_of_them.megabytes - one.megabytes) / 999
    # In less than twice the sleep, every instance was waiting at the same time.
    is_met = cost < 1 and all_of_them.seconds < 6
    measured = f"{cost:.2f} MB each, in {all_of_them}"
    yield Row("1,000 instances waiting 3 s at once", measured, "under 1 MB each", is_met)


def children(bench: Bench) -> Rows:
    steps = [{"tasks": {"tasks": [emit("child", "${item}")]}}, "must"]
    parent: jobs.Task = {"id": "task", "skill": "probe", "inputs": {"steps": steps}}
    job = plan(bench, [each(10_000, parent)], outputs=10_000)
    job.files["plugins/probe.wasm"] = PROBE.read_bytes()
    (ours,) = bench.alternate(job)
    measured = f"{ours}, {ours.megabytes:.0f} MB"
    yield Row("10,000 parents with a child each", measured, "under 400 MB", ours.megabytes < 400)


def shared_output(bench: Bench) -> Rows:
    size = 10_000_000

    def read_by(count: int) -> Job:
        text = f"{{{{ 'x' * {size} }}}}"
        source: jobs.Task = {"id": "big", "skill": "template", "inputs": {"template": text}}
        readers = each(count, emit("task", "${item}", text="${big}"))
        return plan(bench, [source, readers], "--jobs", "2", outputs=count)

    few, many = bench.alternate(read_by(10), read_by(1000))
    blobs = (many.runs[0].folder / "run/blobs").iterdir()
    copies = sum(blob.stat().st_size for blob in blobs) // size
    measured = (
        f"{many}; {copies} copy in the journal; "
        f"{many.megabytes:.0f} MB, against {few.megabytes:.0f} MB for 10 readers"
    )
    is_met = copies == 1 and many.megabytes < 1.5 * few.megabytes
    yield Row("A 10 MB output read by 1,000", measured, "no growth with the readers", is_met)


def soak(bench: Bench) -> Rows:
    """Each instance calls its skill, its validator and eight helpers."""
    count = 100_000
    task = each(count, emit("task", "${item" + " | flatten" * 8 + "}"))
    job = plan(bench, [task | {"foreach": [[n] for n in range(count)]}], outputs=count)

    def progress(folder: Path) -> float:
        tenths = (folder / f"run/runs/task/{count * n // 10 - 1}" for n in range(1, 11))
        return sum(path.exists() for path in tenths) / 10

    ran = bench.run(replace(job, progress=progress))
    points = [next(it for it in ran.samples if it.progress >= part) for part in (0.1, 0.5, 0.9)]
    measured = (
        f"{ran.seconds:.0f} s; after 10%, 50% and 90%: "
        f"{', '.join(f'{it.megabytes:.0f}' for it in points)} MB; "
        f"{', '.join(str(it.descriptors) for it in points)} descriptors; "
        f"{', '.join(str(it.threads) for it in points)} threads"
    )
    yield Row("1,000,000 plugin calls in one process", measured)


def first_run(bench: Bench) -> Rows:
    cache = bench.root / ".cache/planbox"
    shutil.rmtree(cache)
    ran = bench.run(jobs.chain(bench, 3))
    compiled = sum(path.is_file() for path in cache.rglob("*"))
    measured = f"{ran.seconds:.2f} s, {compiled} components compiled"
    yield Row("3 tasks with an empty cache", measured, "the 3 that it names", compiled == 3)


def languages(bench: Bench) -> Rows:
    """What one more validator call costs, from two sizes of the same fan-out."""
    for language in ("rust", "python", "js", "go"):
        folder = bench.root / language
        folder.mkdir()
        environment = os.environ | {"XDG_CACHE_HOME": str(bench.root / ".cache")}
        if rust := os.environ.get("PLANBOX_WASM_RUST"):
            environment["PATH"] = f"{rust}/bin:{environment['PATH']}"
        for words in (
            ["new", "mine", "--role", "validator", "--lang", language],
            ["build", "mine"],
        ):
            argv = [str(bench.planbox), "plugin", *words]
            subprocess.run(argv, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        task = emit("task", "${item}") | {"expected_output_schema": "mine"}
        flags = ("--skills", str(folder / "plugins"), "--jobs", "1")
        few, many = bench.alternate(*(plan(bench, [each(n, task)], *flags) for n in (1, 1001)))
        cost = many.seconds - few.seconds
        yield Row(f"A task with a validator in `{language}`", f"{cost:.2f} ms; a run of one, {few}")


def parallel_tasks(bench: Bench) -> Rows:
    turns = [[copies.markdown_plan(bench, n) for n in (16, 1)] for _ in range(bench.rounds)]
    many, one = (Series(list(runs)) for runs in zip(*turns, strict=True))
    yield Row("16 independent Markdown tasks at `-j 16`", str(many))
    yield within("… one such task", many, one, 1.75)


def copying(bench: Bench) -> Rows:
    doctor = subprocess.run([bench.planbox, "doctor"], env=bench.environment, capture_output=True)
    if b"at the project's own path" not in doctor.stdout:
        sys.exit("`copying` needs user namespaces; see `planbox doctor`")
    folder = copies.large_repository(bench)
    turns = [
        (copies.worktree(bench, folder), *copies.first_and_pooled(bench, folder))
        for _ in range(bench.rounds)
    ]
    git, first, pooled = (Series(list(runs)) for runs in zip(*turns, strict=True))
    yield Row("A first copy of 20,000 files, with 1 GB ignored", str(first))
    yield within("… `git worktree add`", first, git, 1.5)
    yield Row("A pooled copy of them", str(pooled))
    yield within("… `git worktree add`", pooled, git, 0.33)


ALL = [
    fan_out,
    when,
    chain,
    three,
    scale,
    critical_path,
    waiting,
    children,
    shared_output,
    values.within_items,
    values.long_list,
    searching.search,
    searching.agent_search,
    watching.watched,
    workers.workers,
    soak,
    first_run,
    languages,
    parallel_tasks,
    copying,
]

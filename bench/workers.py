"""Runs on workers, through the Temporal server and the S3 of `.ci/servers`."""

import os
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import copies
import jobs
from measure import Bench, Job, Series, bytes_in
from rows import Row, Rows, faster

KEYS = {"AWS_ACCESS_KEY_ID": "tester-id", "AWS_SECRET_ACCESS_KEY": "tester-secret"}


def configuration(bench: Bench, store: Path | None) -> Path:
    """With no folder for a store, it names the S3."""
    if "PLANBOX_TEMPORAL" not in os.environ:
        sys.exit("`workers` needs servers; see bench/run")
    s3 = f"store = 's3://planbox/bench'\nstore_endpoint = 'http://{os.environ['PLANBOX_S3']}'"
    path = Path(tempfile.mkdtemp(dir=bench.root)) / "planbox.toml"
    path.write_text(
        f"allow = ['write:**']\n[workers]\ntemporal = '{os.environ['PLANBOX_TEMPORAL']}'\n"
        + (f"store = '{store.as_uri()}'" if store else s3)
    )
    return path


@contextmanager
def serving(bench: Bench, config: Path, count: int) -> Iterator[str]:
    """Gives the label of `count` workers with four jobs and a HOME of their own."""
    label = f"l{uuid.uuid4().hex}"
    argv = [str(bench.planbox), "worker", "--label", label, "--jobs", "4", "--config", str(config)]
    with ExitStack() as stack:
        for _ in range(count):
            home = tempfile.mkdtemp(dir=bench.root)
            environment = bench.environment | {"HOME": home}
            worker = subprocess.Popen(argv, cwd=home, env=environment, stderr=subprocess.DEVNULL)
            stack.enter_context(worker)
            stack.callback(worker.terminate)
        yield label


def job(bench: Bench, folder: Path, config: Path, task: jobs.Task, *flags: str) -> Job:
    argv = [str(bench.planbox), "run", "plan.yaml", "--config", str(config), *flags]
    return Job(argv, jobs.plan(bench, [task], version=2).files, folder=folder)


def writes(count: int, label: str) -> jobs.Task:
    """One after another, each changes a line that no run has written before."""
    inputs = {"path": "src/0/${item}.txt", "content": "${workspace} ${item}\n"}
    spread = {"foreach": list(range(count)), "jobs": 1, "runs_on": label}
    return {"id": "task", "skill": "write-file", "inputs": inputs, **spread}


def project(bench: Bench, count: int) -> Path:
    files = {f"src/{n // 100}/{n}.txt": os.urandom(1000).hex() for n in range(count)}
    return copies.repository(bench, files | {".gitignore": "/plan.yaml\n"})


def workers(bench: Bench) -> Rows:
    bench.environment |= KEYS
    config, folder = configuration(bench, None), project(bench, 100)
    with serving(bench, config, 1) as one, serving(bench, config, 4) as four:
        waits = jobs.emit("task", "${item}", sleep_ms=5000) | {"foreach": list(range(64))}
        del waits["expected_output_schema"]
        spread = (job(bench, folder, config, waits | {"runs_on": label}) for label in (four, one))
        many, single = bench.alternate(*spread, rounds=1)
        yield Row("64 instances that wait 5 s, on four workers", str(many))
        yield faster("… on one worker", many, single, 3.2)

        ways = [(n, flags) for flags in ([], ["--local"]) for n in (21, 1)]
        runs = [job(bench, folder, config, writes(n, one), *flags) for n, flags in ways]
        bench.alternate(*runs, rounds=1)
        remote, local = (each_more(*pair) for pair in pairs(bench.alternate(*runs)))
        measured = f"{remote:.2f} s, against {local:.2f} s with `--local`"
        yield Row(
            "An instance on a warm worker", measured, "under 0.5 s more", remote - local < 0.5
        )

    store = Path(tempfile.mkdtemp(dir=bench.root))
    config, sent = configuration(bench, store), []
    with serving(bench, config, 1) as label:
        for count in (100, 10_000):
            folder, sizes = project(bench, count), [bytes_in(store)]
            for instances in (1, 1, 11):
                bench.run(job(bench, folder, config, writes(instances, label)))
                sizes.append(bytes_in(store))
            sent.append((sizes[1] - sizes[0], (sizes[3] - 2 * sizes[2] + sizes[1]) / 10))
    (first, small), (large_first, large) = sent
    measured = (
        f"{small / 1e3:.1f} and {large / 1e3:.1f} KB, "
        f"after a first run of {first / 1e6:.1f} and {large_first / 1e6:.1f} MB"
    )
    work = "Stored for an instance that changes one of 100 and of 10,000 files"
    yield Row(work, measured, "at most twice as much", large <= 2 * small)


def pairs(series: list[Series]) -> Iterator[tuple[Series, Series]]:
    return zip(series[::2], series[1::2], strict=True)


def each_more(many: Series, one: Series) -> float:
    return (many.seconds - one.seconds) / 20

"""Repositories, and jobs that edit them in private copies."""

import json
import os
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import jobs
from measure import Bench, Job, Ran

AGENT = r"""
[ "$PLANBOX_PLUGIN" = implement ] || { cat > /dev/null; echo 'Verdict: PASS'; exit; }
name=$(sed -n 's/^# Task: .*Add \([a-z0-9]*\).*/\1/p')
sleep 5
mkdir -p tests
echo "test -e $name.txt" > "tests/$name.sh"; git add tests; git commit -qm "test: $name"
echo "$name" > "$name.txt"; git add "$name.txt"; git commit -qm "feat: $name"
echo 'Status: DONE'
"""
TESTS = 'sleep 1; for test in tests/*.sh; do [ ! -e "$test" ] || (. "./$test") || exit 1; done\n'


def git(bench: Bench, folder: Path, *words: str) -> str:
    return subprocess.check_output(["git", *words], cwd=folder, env=bench.environment, text=True)


def repository(bench: Bench, files: dict[str, str]) -> Path:
    identity = "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nautoDetach = false\n"
    (bench.root / ".gitconfig").write_text(identity)
    folder = Path(tempfile.mkdtemp(dir=bench.root))
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"], ["gc", "-q"]):
        git(bench, folder, *words)
    return folder


def markdown_plan(bench: Bench, count: int) -> Ran:
    """Runs `count` independent tasks, and checks the history that they leave."""
    names = [f"n{n}" for n in range(count)]
    tier = f"backend = 'command'\ncommand = {json.dumps(['sh', '-c', AGENT])}\n"
    tiers = "".join(f"[models.{name}]\n{tier}" for name in ("haiku", "sonnet", "opus"))
    files = {
        "plan.md": "".join(f"- [ ] Add {name}\n  - Depends on: none\n" for name in names),
        "run-tests.sh": TESTS,
        "bench.toml": f"allow = ['agent', 'run:git', 'run:sh', 'write:**']\n{tiers}",
    }
    folder = repository(bench, files)
    inputs = ["-i", "parallel=true", "-i", "test_command=sh run-tests.sh"]
    flags = ["--config", "bench.toml", "--yes", "-j", "16"]
    ran = bench.run(Job([bench.planbox, "run", "plan.md", *inputs, *flags], folder=folder))

    log = git(bench, folder, "log", "--reverse", "--first-parent", "--format=%s").splitlines()[1:]
    pairs = sorted(zip(log[::2], log[1::2], strict=True))
    if pairs != sorted((f"test: {name}", f"feat: {name}") for name in names):
        sys.exit(f"{count} Markdown tasks left this history: {log}")
    return ran


def large_repository(bench: Bench) -> Path:
    """20,000 files, and 1 GB in 1,000 that git ignores."""
    files = {f"src/{n // 100}/{n}.txt": f"line {n}\n" * 200 for n in range(20_000)}
    folder = repository(bench, files | {".gitignore": "/build/\n/plan.yaml\n"})
    (folder / "build").mkdir()
    for n in range(1000):
        (folder / f"build/{n}").write_bytes(os.urandom(1_000_000))
    return folder


def worktree(bench: Bench, folder: Path) -> Ran:
    path = tempfile.mkdtemp(dir=bench.root)
    argv = ["/usr/bin/env", "git", "worktree", "add", "--detach", path]
    return bench.run(Job(argv, folder=folder))


def first_and_pooled(bench: Bench, folder: Path) -> tuple[Ran, Ran]:
    """How long two isolated instances in a row wait for their copies, by the journal's times."""
    workspace = Path(tempfile.mkdtemp(dir=bench.root))
    task = jobs.each(2, jobs.emit("task", "${item}")) | {"isolate": True}
    argv = [str(bench.planbox), "run", "plan.yaml", "--workspace", str(workspace), "-j", "1"]
    del task["parallel_group"]
    ran = bench.run(Job(argv, jobs.plan(bench, [task]).files, folder=folder))

    lines = map(json.loads, (workspace / "journal.jsonl").read_text().splitlines())
    times: dict[str, list[float]] = {}
    for line in lines:
        if "at" in line:
            at = datetime.fromisoformat(line["at"])
            times.setdefault(line["event"], []).append(at.timestamp())
    first = times["attempt"][0] - times["started"][0]
    pooled = times["attempt"][1] - times["instance_ended"][0]
    return Ran(folder, first, ran.peak_megabytes, []), Ran(folder, pooled, ran.peak_megabytes, [])

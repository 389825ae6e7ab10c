"""`grep` and `glob` beside ripgrep, and an agent that searches."""

import json
import os
import random
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jobs
from measure import Bench, Job, Ran, Series, bytes_in
from rows import Row, Rows, within

PATTERN = r"TODO\(\w+\)"
SEARCHES = 100


def sources(bench: Bench, count: int) -> Path:
    """Files of 4 KB, of which one in 100 has a match and one in 20 is Markdown."""
    folder, rng = Path(tempfile.mkdtemp(dir=bench.root)), random.Random(1)
    words = ["let", "value", "return", "self", "index", "match", "Result", "error", "for", "in"]
    lines = [" ".join(rng.choices(words, k=7)) + "\n" for _ in range(1000)]
    for n in range(count):
        path = folder / f"src/{n // 1000}/{n // 50}/{n}.{'rs' if n % 20 else 'md'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(rng.choices(lines, k=100)) + ("" if n % 100 else f"TODO(n{n})\n"))
    (folder / ".gitignore").write_text("/target\n*.log\n/plan.yaml\n")
    return folder


def run_in(bench: Bench, folder: Path, task: jobs.Task, *flags: str) -> Ran:
    """Gives the workspace as the run's folder."""
    workspace = Path(tempfile.mkdtemp(dir=bench.root))
    argv = [str(bench.planbox), "run", "plan.yaml", "--workspace", str(workspace), *flags]
    ran = bench.run(Job(argv, jobs.plan(bench, [task], version=2).files, folder=folder))
    return Ran(workspace, ran.seconds, ran.peak_megabytes, [])


def search(bench: Bench) -> Rows:
    rg = [bench.program("rg"), "--hidden", "--no-require-git"]
    for count in (20_000, 200_000):
        folder = sources(bench, count)
        for skill, pattern, words, share in [
            ("grep", PATTERN, ["--line-number", PATTERN, "."], 100),
            ("glob", "**/*.md", ["--files", "--glob", "*.md", "."], 20),
        ]:
            task: jobs.Task = {"id": "found", "skill": skill, "inputs": {"pattern": pattern}}
            peer = Job([*rg, *words], folder=folder)
            turns = [
                (run_in(bench, folder, task), bench.run(peer)) for _ in range(bench.rounds + 1)
            ]
            ours, theirs = (Series(list(runs)) for runs in zip(*turns[1:], strict=True))
            (output,) = (ours.runs[0].folder / "artefacts").iterdir()
            if len(json.loads(output.read_text())) != count // share:
                sys.exit(f"{skill} did not find {count // share} in {count} files")
            yield Row(f"`{skill}` in {count:,} files", str(ours))
            yield within("… on ripgrep", ours, theirs, 1.5)


class Searcher(BaseHTTPRequestHandler):
    """A model that searches for something else in each turn."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        pattern = rf"TODO\(n{turn}\d*\)" if turn % 10 else f"value|{turn}"
        function = {"name": "grep", "arguments": json.dumps({"pattern": pattern})}
        call = {"id": f"call{turn}", "type": "function", "function": function}
        said = {"tool_calls": [call]} if turn < SEARCHES else {"content": f"{turn} searches"}
        choice = {"message": {"role": "assistant", **said}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1}
        body = json.dumps({"choices": [choice], "usage": usage}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def agent_search(bench: Bench) -> Rows:
    folder, config = sources(bench, 20_000), bench.root / "searcher.toml"
    with ThreadingHTTPServer(("127.0.0.1", 0), Searcher) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        config.write_text(
            "allow = ['agent']\n[models.sonnet]\nbackend = 'openai-compatible'\n"
            "model = 'searcher'\n"
            f"base_url = 'http://127.0.0.1:{server.server_port}/v1'\n"
        )
        task: jobs.Task = {"id": "agent", "prompt": "Search.", "inputs": {"max_turns": 200}}
        ran = run_in(bench, folder, task, "--config", str(config))
        server.shutdown()
    (output,) = (ran.folder / "artefacts").iterdir()
    size = bytes_in(ran.folder) / 1e6
    is_met = f"{SEARCHES} searches" in output.read_text() and size < 20
    measured = f"{ran.seconds:.1f} s, in a workspace of {size:.1f} MB"
    yield Row(f"An agent that searches 20,000 files {SEARCHES} times", measured, "20 MB", is_met)

    grep: jobs.Task = {"id": "found", "skill": "grep", "inputs": {"pattern": PATTERN}}
    before = bytes_in(run_in(bench, folder, grep).folder)
    (folder / "video.bin").write_bytes(os.urandom(100_000_000))
    more = bytes_in(run_in(bench, folder, grep).folder) - before
    # Times and durations differ in length from run to run.
    yield Row("A skipped 100 MB binary", f"{more:+} bytes stored", "nothing", more < 100)

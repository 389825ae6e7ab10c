"""What it costs a run that its page is open in Chromium, and how far the page lags."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jobs
from measure import Bench, Job, Ran, Series
from rows import Row, Rows, within

# A change that just misses one request is shown once the next one's answer has been drawn.
OBSERVER = """
const asked = [], plainFetch = fetch;
window.lag = 0;
window.fetch = (...request) => (asked.push(performance.now()), plainFetch(...request));
new MutationObserver(() => {
  const missed = asked.at(-2);
  const note = () => (lag = Math.max(lag, performance.now() - missed));
  if (missed) requestAnimationFrame(() => setTimeout(note));
}).observe(document, {subtree: true, childList: true});
"""


class Browser:
    """One tab, through the DevTools protocol."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process, self.last_id = process, 0
        self.session: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **tab)
        self.call("Page.enable")
        self.call("Page.addScriptToEvaluateOnNewDocument", source=OBSERVER)

    def call(self, method: str, **params: object) -> Any:
        commands, replies = self.process.stdin, self.process.stdout
        assert commands and replies
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params} | self.session
        commands.write(json.dumps(message).encode() + b"\0")
        commands.flush()
        while True:
            reply = json.loads(b"".join(iter(lambda: replies.read(1) or b"\0", b"\0")))
            if reply.get("id") == self.last_id:
                return reply["result"]

    def evaluate(self, expression: str) -> Any:
        return self.call("Runtime.evaluate", expression=expression)["result"].get("value")


@contextmanager
def running(bench: Bench, argv: list[str], folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        argv, cwd=folder, env=bench.environment, stdin=pipe, stdout=pipe, stderr=quiet
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def watched(bench: Bench) -> Rows:
    folder, files = Path(tempfile.mkdtemp(dir=bench.root)), jobs.fan_out(bench, 10_000).files
    # Chromium reads descriptor 3 and writes 4.
    chromium = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh"]
    chromium += [bench.program("chromium"), "--headless", "--no-sandbox", "--remote-debugging-pipe"]
    chromium += ["--disable-background-networking", "--no-proxy-server"]
    chromium += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    lags: list[float] = []
    with (
        running(bench, [str(bench.planbox), "ui", "--no-open"], folder) as server,
        running(bench, chromium, folder) as process,
    ):
        assert server.stdout
        address, browser = server.stdout.readline().decode().strip(), Browser(process)

        def run(name: str, *, is_watched: bool) -> Ran:
            browser.call("Page.navigate", url=address if is_watched else "about:blank")
            time.sleep(2)
            browser.evaluate(f"location.hash = 'run={name}&task=task'")
            argv = [str(bench.planbox), "run", "plan.yaml", "--workspace", f".pharaoh/runs/{name}"]
            ran = bench.run(Job(argv, files, folder=folder))
            if is_watched:
                time.sleep(2)
                assert "completed" in browser.evaluate("document.body.innerText")
                lags.append(browser.evaluate("lag") / 1000)
            return ran

        turns = [
            (run(f"seen{n}", is_watched=True), run(f"alone{n}", is_watched=False))
            for n in range(bench.rounds)
        ]
    seen, alone = (Series(list(runs)) for runs in zip(*turns, strict=True))
    yield Row("A fan-out of 10,000 with its page open", str(seen))
    yield within("… unwatched", seen, alone, 1.1)
    yield Row("… the longest that a change may wait", f"{max(lags):.2f} s", "1 s", max(lags) < 1)

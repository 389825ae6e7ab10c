"""Starting whole processes, and measuring them from outside."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

LAUNCH = [sys.executable, "-I", "-S", str(Path(__file__).resolve().with_name("launch.py"))]


@dataclass
class Sample:
    """A process at one moment."""

    megabytes: float
    descriptors: int
    threads: int
    progress: float


@dataclass
class Ran:
    folder: Path
    seconds: float
    peak_megabytes: float
    samples: list[Sample]


@dataclass
class Job:
    """A command in a new folder that holds `files`, which must leave `outputs` JSON files."""

    argv: Sequence[str | Path]
    files: dict[str, str | bytes] = field(default_factory=dict)
    outputs: int = 0
    folder: Path | None = None
    """An earlier job's, in place of a new one."""
    progress: Callable[[Path], float] | None = None
    """With this the process is sampled as it runs."""


@dataclass
class Series:
    runs: list[Ran]

    @property
    def seconds(self) -> float:
        return statistics.median(ran.seconds for ran in self.runs)

    @property
    def megabytes(self) -> float:
        return max(ran.peak_megabytes for ran in self.runs)

    def __str__(self) -> str:
        times = [ran.seconds for ran in self.runs]
        scale, unit, digits = (1000, "ms", 1) if self.seconds < 0.1 else (1, "s", 2)
        middle, low, high = (
            f"{seconds * scale:.{digits}f}" for seconds in (self.seconds, min(times), max(times))
        )
        return f"{middle} {unit} ({low} to {high})"


class Bench:
    """Nothing is deleted before the end, since freeing files slows whichever job comes next."""

    def __init__(self, root: Path, planbox: Path, floor: Path, rounds: int) -> None:
        self.root, self.planbox, self.floor, self.rounds = root, planbox, floor, rounds
        self.environment = {"HOME": str(root), "PATH": os.defpath}

    def program(self, name: str) -> str:
        return shutil.which(name) or sys.exit(f"{name} is not on the PATH; see bench/run")

    def alternate(self, *jobs: Job, rounds: int | None = None) -> list[Series]:
        turns = [[self.run(job) for job in jobs] for _ in range(rounds or self.rounds)]
        return [Series(list(runs)) for runs in zip(*turns, strict=True)]

    def run(self, job: Job) -> Ran:
        folder = job.folder or Path(tempfile.mkdtemp(dir=self.root))
        for name, content in job.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        os.sync()

        samples: list[Sample] = []
        with (
            (self.root / "log").open("w+") as log,
            subprocess.Popen(
                [*LAUNCH, *job.argv],
                cwd=folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
            ) as launcher,
        ):
            assert launcher.stdout
            pid = launcher.stdout.readline()
            if job.progress:
                watched = (int(pid), folder, job.progress, samples)
                threading.Thread(target=sample, args=watched, daemon=True).start()
            if launcher.wait() != 0:
                log.seek(0)
                sys.exit(f"{job.argv} failed:\n{log.read()[-4000:]}")
            seconds, peak_kib = map(float, launcher.stdout.read().split())

        if job.outputs:
            written = sum(path.name != "return.json" for path in folder.rglob("*.json"))
            if written != job.outputs:
                sys.exit(f"{job.argv} wrote {written} files, not {job.outputs}")
        return Ran(folder, seconds, peak_kib * 1024 / 1e6, samples)


def sample(pid: int, folder: Path, progress: Callable[[Path], float], into: list[Sample]) -> None:
    process = Path(f"/proc/{pid}")
    try:
        while True:
            time.sleep(0.25)
            pages = int((process / "statm").read_text().split()[1])
            descriptors, threads = (len(os.listdir(process / part)) for part in ("fd", "task"))
            megabytes = pages * os.sysconf("SC_PAGESIZE") / 1e6
            into.append(Sample(megabytes, descriptors, threads, progress(folder)))
    except OSError:
        return


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

"""Prints the benchmark's table. `bench/run` builds and installs what this needs."""

import argparse
import tempfile
from pathlib import Path

import jobs
import workloads
from measure import Bench


def main() -> None:
    known = {workload.__name__: workload for workload in workloads.ALL}
    parser = argparse.ArgumentParser(prog="bench/run")
    parser.add_argument("--planbox", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--floor", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("workload", nargs="*", help=", ".join(known))
    args = parser.parse_args()
    if unknown := set(args.workload) - set(known):
        parser.error(f"no workload {unknown.pop()}; choose from {', '.join(known)}")

    with tempfile.TemporaryDirectory() as root:
        bench = Bench(Path(root), args.planbox, args.floor, args.rounds)
        warm_up = (jobs.chain(bench, 3), jobs.floor(bench, 3), jobs.langgraph(3))
        bench.alternate(*warm_up, rounds=1)
        print("| Work | Measured | Target | Met |\n|---|---|---|---|")
        for name in args.workload or known:
            for row in known[name](bench):
                met = {True: "yes", False: "**no**", None: ""}[row.is_met]
                print(f"| {row.work} | {row.measured} | {row.target} | {met} |", flush=True)


if __name__ == "__main__":
    main()

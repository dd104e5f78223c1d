#!/usr/bin/env python3
"""Measures `perfsheriff replay`: its peak memory, and how its time grows with ten times the commits.

    benches/replay.py target/release/perfsheriff HISTORY...

The longer history is the same one ten times in a row, with later times and other hashes. Each copy
gives its benchmarks a new version, so that it brings the same changes and issues as the first.
With --joined the series run on instead: each seam then undoes all that is open, which is more work
a commit. The timing reads run summaries; the memory figure is for the history's own files. Unix only.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from statistics import fmean

MAX_MIB = 256
MAX_GROWTH = 12


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    mib: float
    issues: int


def replay(binary: Path, history: Path, folder: Path) -> Cost:
    start = time.perf_counter()
    command: list[str | Path] = [binary, "replay", history, "--out", folder / "out"]
    process = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status:
        sys.exit(f"replay of {history} failed")
    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    peak = usage.ru_maxrss * bytes_a_unit / 2**20
    issues = len(list((folder / "out").glob("*.md")))
    shutil.rmtree(folder / "out")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak, issues)


def repeat(summaries: Path, copies: int, joined: bool, path: Path) -> Path:
    """Line by line, since a child's peak memory counts this process's at the moment it starts."""
    with summaries.open() as lines:
        times = [datetime.fromisoformat(json.loads(line)["time"]) for line in lines]
    period = timedelta(days=(max(times) - min(times)).days + 1)
    with path.open("w") as output:
        for copy in range(copies):
            with summaries.open() as lines:
                for run in map(json.loads, lines):
                    run["commit"] = hashlib.sha1(f"{run['commit']} {copy}".encode()).hexdigest()
                    for key in run.keys() & {"time", "measured_at"}:
                        run[key] = (datetime.fromisoformat(run[key]) + copy * period).isoformat()
                    for benchmark in [] if joined else run["benchmarks"]:
                        benchmark["version"] = f"{benchmark.get('version', '')} {copy}"
                    print(json.dumps(run), file=output)
    return path


def mean(costs: Sequence[Cost]) -> Cost:
    seconds, cpu_seconds = fmean(cost.seconds for cost in costs), fmean(cost.cpu_seconds for cost in costs)
    return Cost(seconds, cpu_seconds, max(cost.mib for cost in costs), costs[0].issues)


def measure_a_round(binary: Path, short: Path, long: Path, folder: Path) -> tuple[Cost, Cost]:
    """The short history runs five times before the long one and five times after, so that the two take
    about as long, and a machine whose speed wavers slows both alike."""
    costs = [replay(binary, path, folder) for path in [short] * 5 + [long] + [short] * 5]
    tenfold = costs.pop(5)
    return mean(costs), tenfold


def measure(binary: Path, history: Path, rounds: int, joined: bool) -> bool:
    """Prints the history's row, and says whether it meets both targets."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        memory = replay(binary, history, folder).mib
        summaries = folder / "summaries.jsonl"
        with summaries.open("w") as output:
            subprocess.run(
                [binary, "convert", history], cwd=folder, stdout=output, stderr=subprocess.DEVNULL, check=True
            )
        short, long = (repeat(summaries, copies, joined, folder / f"{copies}.jsonl") for copies in (1, 10))
        costs = [measure_a_round(binary, short, long, folder) for _ in range(rounds)]
    once, tenfold = (mean(column) for column in zip(*costs, strict=True))
    growth = tenfold.seconds / once.seconds
    times = f"{once.seconds:.2f} s | {tenfold.seconds:.2f} s"
    cpu_growth = tenfold.cpu_seconds / once.cpu_seconds
    issues = f"{once.issues}, {tenfold.issues}"
    print(f"| {history.name} | {memory:.0f} MiB | {times} | {growth:.1f} | {cpu_growth:.1f} | {issues} |")
    return memory < MAX_MIB and growth <= MAX_GROWTH


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("histories", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=2, help="each time is the mean of so many")
    parser.add_argument("--joined", action="store_true", help="let each series run on through all copies")
    args = parser.parse_args()
    print("| history | peak memory | time | ten times the commits | growth | growth of CPU time | issues |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    met = [measure(args.binary.resolve(), history.resolve(), args.rounds, args.joined) for history in args.histories]
    sys.exit(0 if all(met) else f"over {MAX_MIB} MiB, or over {MAX_GROWTH} times as long")


if __name__ == "__main__":
    main()

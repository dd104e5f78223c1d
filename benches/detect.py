#!/usr/bin/env python3
"""Measures `perfsheriff detect` on whole series against the Python packages asv and apache-otava.

    pip install asv apache-otava
    benches/detect.py target/release/perfsheriff

All three get the same kind of series on one core, and are timed in CPU seconds. The time of
perfsheriff includes its start and the reading of JSON; that of the packages is the call alone, on
the length at which they are fastest. Unix only.
"""

import argparse
import json
import math
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from asv.step_detect import detect_steps
from otava.analysis import compute_change_points

LENGTHS = (1_000, 10_000, 100_000)
POINTS = 500_000
PEER_POINTS = 10_000
STEP_EVERY = 250
MIN_SPEEDUP = 30
MAX_SLOWDOWN = 1.5


def make_series(rng: random.Random, length: int) -> list[float]:
    """3% of noise, a slow outlier in one run of twenty, and a step of 25% up or down every so often."""
    return [
        100 * 1.25 ** (index // STEP_EVERY % 2) * math.exp(rng.gauss(0, 0.03) + (rng.random() < 0.05) * rng.random())
        for index in range(length)
    ]


def peer_speed(detect: Callable[[list[float]], object], length: int) -> float:
    rng = random.Random(1)
    series = [make_series(rng, length) for _ in range(PEER_POINTS // length)]
    start = time.process_time()
    for values in series:
        detect(values)
    return PEER_POINTS / (time.process_time() - start)


def write_input(path: Path, length: int) -> None:
    rng = random.Random(1)
    with path.open("w") as output:
        for number in range(POINTS // length):
            points = [
                {"commit": f"{index:040x}", "time": "2025-01-01T00:00:00Z", "values": [value]}
                for index, value in enumerate(make_series(rng, length))
            ]
            print(json.dumps({"id": f"s{number}", "points": points}), file=output)


def own_speed(binary: Path, path: Path, length: int) -> tuple[float, float]:
    """Points a second, and the share of the steps that were found."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "RAYON_NUM_THREADS": "1"}
    done = subprocess.run(
        [binary, "detect", path], cwd=path.parent, env=environment, stdout=subprocess.PIPE, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    indices = [change["index"] for line in done.stdout.splitlines() for change in json.loads(line)["changes"]]
    found = sum((index + 2) % STEP_EVERY <= 4 for index in indices)
    return POINTS / seconds, found / (POINTS // STEP_EVERY - POINTS // length)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--rounds", type=int, default=5, help="the fastest counts")
    args = parser.parse_args()
    peers = {"asv": detect_steps, "apache-otava": compute_change_points}
    theirs: dict[str, list[tuple[float, int]]] = {name: [] for name in peers}
    ours: dict[int, list[tuple[float, float]]] = {length: [] for length in LENGTHS}
    with tempfile.TemporaryDirectory() as scratch:
        paths = {length: Path(scratch) / f"{length}.jsonl" for length in LENGTHS}
        for length, path in paths.items():
            write_input(path, length)
        # In turns, so that a machine whose speed wavers gives all the same chances.
        for _ in range(args.rounds):
            for name, detect in peers.items():
                theirs[name] += [(peer_speed(detect, length), length) for length in LENGTHS[:2]]
            for length, path in paths.items():
                ours[length].append(own_speed(args.binary.resolve(), path, length))
    print("| detector | points a series | points a second | times the faster package | steps found |")
    print("| --- | --- | --- | --- | --- |")
    for name, rounds in theirs.items():
        speed, length = max(rounds)
        print(f"| {name} | {length:,} | {speed:,.0f} | | |")
    fastest = max(speed for rounds in theirs.values() for speed, _ in rounds)
    speeds = []
    for length in LENGTHS:
        speed, found = max(ours[length])
        speeds.append(speed)
        print(f"| perfsheriff | {length:,} | {speed:,.0f} | {speed / fastest:.0f} | {found:.1%} |")
    met = min(speeds) >= MIN_SPEEDUP * fastest and max(speeds) <= MAX_SLOWDOWN * min(speeds)
    sys.exit(0 if met else f"under {MIN_SPEEDUP} times the faster package, or not linear in the points")


if __name__ == "__main__":
    main()

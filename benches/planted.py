#!/usr/bin/env python3
"""Scores detection by planting known slowdowns in the noise of a real history.

    benches/planted.py target/release/perfsheriff HISTORY... [--seeds 3] [--config FILE]

A HISTORY is anything that `perfsheriff convert` reads, such as your own results or examples/history.
Its real steps are taken out by dividing each value by the median of its neighbours. What is left is
drawn in blocks of whole runs, so bursts, two-level noise and slow machines stay as they were.

Three trials run for each history, and each figure is a mean over the seeds:
  series   `detect --online` on single series, of which two in three get one step
  causes   `replay` of a whole suite, in which one class after another slows down; half are reverted
  quiet    `replay` of the same suite with nothing planted
"""

import argparse
import json
import math
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean, median
from typing import Any

# On each side. A level that lasts longer counts as a real step, and a shorter one as a burst of noise.
NEIGHBOURS = 7
BLOCK = 25
FEWEST_RUNS = 2 * BLOCK
SERIES, POINTS = 300, 160
CAUSES, SPACING, REVERTED_AFTER = 20, 40, 20
# An alert counts as the planted step if it names a point at most this far from it.
NEAR = 5

Json = dict[str, Any]
Figures = dict[str, float]


@dataclass(frozen=True)
class Noise:
    """One platform's noise. Each of `runs` has, for each benchmark, the logarithm of value over level."""

    classes: list[str]
    runs: list[list[float]]

    def draw(self, length: int, rng: random.Random) -> list[list[float]]:
        starts = (rng.randrange(len(self.runs) - BLOCK + 1) for _ in range(math.ceil(length / BLOCK)))
        return [run for start in starts for run in self.runs[start : start + BLOCK]][:length]


@dataclass(frozen=True)
class Cause:
    commit: int
    slowed_class: str
    is_reverted: bool


@dataclass(frozen=True)
class Tool:
    command: list[str | Path]
    folder: Path

    def run(self, *arguments: str | Path, text: str = "") -> str:
        done = subprocess.run([*self.command, *arguments], cwd=self.folder, input=text, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout


def json_lines(items: Iterable[Json]) -> str:
    return "".join(json.dumps(item) + "\n" for item in items)


def without_steps(values: Sequence[float]) -> list[float]:
    def level(index: int) -> float:
        return median(values[max(0, index - NEIGHBOURS) : index + NEIGHBOURS + 1])

    return [math.log(value / level(index)) for index, value in enumerate(values)]


def noise_of(runs: Sequence[Json]) -> Noise | None:
    """Takes the benchmarks that four runs in five have. A missing value counts as an undisturbed one."""
    values: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    for index, run in enumerate(sorted(runs, key=lambda run: datetime.fromisoformat(run["time"]))):
        for benchmark in run["benchmarks"]:
            metric = benchmark["metrics"][0]
            if (value := metric["value"] if "value" in metric else median(metric["samples"])) > 0:
                values[benchmark["class"], benchmark["name"]][index] = value
    usual = {key: series for key, series in values.items() if len(series) >= 0.8 * len(runs)}
    if len(runs) < FEWEST_RUNS or not usual:
        return None
    columns = [dict(zip(series, without_steps(list(series.values())), strict=True)) for series in usual.values()]
    rows = [[column.get(index, 0.0) for column in columns] for index in range(len(runs))]
    return Noise([name for name, _ in usual], rows)


def read_noise(tool: Tool, history: Path) -> list[Noise]:
    platforms: dict[str, list[Json]] = defaultdict(list)
    for run in map(json.loads, tool.run("convert", history).splitlines()):
        if run["benchmarks"]:
            platforms[json.dumps([run.get(key) for key in ("branch", "machine", "config")])].append(run)
    noises = [noise for runs in platforms.values() if (noise := noise_of(runs))]
    if not noises:
        sys.exit(f"{history}: no platform has {FEWEST_RUNS} runs of the same benchmarks")
    return noises


def step_for(noise: Sequence[float], rng: random.Random) -> float:
    """The logarithm of a slowdown: 4 to 10 times the noise's robust deviation, and at least 10%."""
    return max(math.log(1.1), rng.uniform(4, 10) * 1.4826 * median(map(abs, noise)))


def series_trial(tool: Tool, noises: Sequence[Noise], rng: random.Random) -> Figures:
    planted: list[int | None] = []
    lines = []
    for number in range(SERIES):
        source = rng.choice(noises)
        column = rng.randrange(len(source.classes))
        noise = [run[column] for run in source.draw(POINTS, rng)]
        start = rng.randrange(POINTS // 4, 3 * POINTS // 4) if number % 3 else None
        step = step_for(noise, rng)
        logs = (value + (step if start is not None and index >= start else 0) for index, value in enumerate(noise))
        planted.append(start)
        lines.append({"id": str(number), "lower_is_better": True, "points": [{"values": [math.exp(x)]} for x in logs]})

    hits: list[tuple[int, Json]] = []
    alerts = 0
    for start, line in zip(
        planted, tool.run("detect", "--online", "-", text=json_lines(lines)).splitlines(), strict=True
    ):
        changes = json.loads(line)["changes"]
        alerts += len(changes)
        if start is not None:
            near = (one for one in changes if one["direction"] == "regression" and abs(one["index"] - start) <= NEAR)
            hits += [(start, one) for one in near][:1]
    steps = sum(start is not None for start in planted)
    return {
        "steps found, %": 100 * len(hits) / steps,
        "false alarms in 1,000 points": 1000 * (alerts - len(hits)) / (SERIES * POINTS),
        "exact commit, %": 100 * sum(one["index"] == start for start, one in hits) / max(1, len(hits)),
        "runs to alert": sum(one["raised_at"] - start + 1 for start, one in hits) / max(1, len(hits)),
    }


def hash_of(commit: int) -> str:
    return f"{commit:07x}".ljust(40, "f")


def replay(tool: Tool, source: Noise, causes: Sequence[Cause], rng: random.Random) -> list[Json]:
    """The issues that were filed. One that was merged into another has no changes left, and is kept."""
    runs = source.draw((CAUSES + 1) * SPACING, rng)
    steps = [step_for(column, rng) for column in zip(*runs, strict=True)]
    summaries = []
    for commit, run in enumerate(runs):
        begun = [cause for cause in causes if cause.commit <= commit]
        standing = [one.slowed_class for one in begun if not one.is_reverted or commit < one.commit + REVERTED_AFTER]
        benchmarks = []
        for index, (name, noise, step) in enumerate(zip(source.classes, run, steps, strict=True)):
            metric = {"name": "time", "unit": "ns", "value": 1000 * math.exp(noise + step * standing.count(name))}
            benchmarks.append({"name": f"{name}.{index}", "class": name, "metrics": [metric]})
        time = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=6 * commit)
        summaries.append({"commit": hash_of(commit), "time": time.isoformat(), "benchmarks": benchmarks})
    with tempfile.TemporaryDirectory() as out:
        tool.run("replay", "-", "--out", out, text=json_lines(summaries))
        issues: list[Json] = json.loads(Path(out, "issues.json").read_text())
    return issues


def is_about(issue: Json, cause: Cause) -> bool:
    def fits(change: Json) -> bool:
        baseline, compare = (int(change[end][:7], 16) for end in ("baseline", "compare"))
        return change["class"] == cause.slowed_class and baseline - NEAR < cause.commit <= compare + NEAR

    return issue["direction"] == "regression" and any(map(fits, issue["changes"]))


def causes_trial(tool: Tool, source: Noise, rng: random.Random) -> Figures:
    classes = sorted(set(source.classes))
    causes = [Cause(SPACING * (number + 1), rng.choice(classes), number % 2 == 0) for number in range(CAUSES)]
    issues = replay(tool, source, causes, rng)
    filed = [(cause, about) for cause in causes if (about := [one for one in issues if is_about(one, cause)])]
    reverted = [about[0] for cause, about in filed if cause.is_reverted]
    return {
        f"causes found, of {CAUSES}": len(filed),
        "duplicates": sum(len(about) - 1 for _, about in filed),
        "false issues": sum(not any(is_about(issue, cause) for cause in causes) for issue in issues),
        "closed on revert, %": 100 * sum(issue["state"] == "closed" for issue in reverted) / max(1, len(reverted)),
    }


def score(tool: Tool, noises: Sequence[Noise], seed: int) -> Figures:
    rng = random.Random(seed)
    source = rng.choice(noises)
    figures = series_trial(tool, noises, rng) | causes_trial(tool, source, rng)
    return figures | {"issues with nothing planted": len(replay(tool, source, [], rng))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("histories", type=Path, nargs="+", metavar="history")
    parser.add_argument("--seeds", type=int, default=3, help="run seeds 1 to this number (default: 3)")
    parser.add_argument("--config", type=Path, help="a perfsheriff.toml whose [detect] and [group] to score")
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be at least 1")

    with tempfile.TemporaryDirectory() as folder:
        config = ["--config", args.config.resolve()] if args.config else []
        tool = Tool([args.binary.resolve(), *config], Path(folder))
        sources = [read_noise(tool, history.resolve()) for history in args.histories]
        columns = [[score(tool, noises, seed) for seed in range(1, args.seeds + 1)] for noises in sources]
    print("| |", " | ".join(history.name for history in args.histories), "|")
    print("| --- |" + " --: |" * len(columns))
    for name in columns[0][0]:
        print(f"| {name} |", " | ".join(f"{fmean(seed[name] for seed in seeds):.2f}" for seeds in columns), "|")


if __name__ == "__main__":
    main()

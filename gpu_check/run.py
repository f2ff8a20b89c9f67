#!/usr/bin/env python3
"""Checks Relite's CUDA backend on this machine's first GPU, in under 8 minutes.

It needs a driver for CUDA 13, and Python with PyTorch, NumPy and NVIDIA's cuDNN and cuBLAS wheels.
It carries on past failures, lists them at the end, and then exits with 1.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import sys
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpu_check import schedule, summary
from gpu_check.steps import Outcome, Step, execute

PARTS = ("algorithms", "sanitizer", "zoo", "pytorch", "timing")


class Session:
    def __init__(self, output: Path) -> None:
        self.outcomes: list[Outcome] = []
        self._output = output
        self._start = time.monotonic()
        output.mkdir(parents=True, exist_ok=True)

    def record(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        note = f": {outcome.skipped}" if outcome.skipped else ""
        sys.stdout.write(f"{outcome.status:8}{outcome.seconds:6.1f} s  {outcome.name}{note}\n")
        sys.stdout.flush()

    def run(self, steps: Iterable[Step], end: float, workers: int = 1) -> None:
        def run_one(step: Step) -> None:
            self.record(execute(step, self._start + end, self._output))

        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(run_one, steps))

    def finish(self) -> int:
        failures = [f"{each.name}: {text}" for each in self.outcomes for text in each.failures]
        steps = [{"status": x.status.lower(), **dataclasses.asdict(x)} for x in self.outcomes]
        seconds = time.monotonic() - self._start
        report = self._output / "report.json"
        report.write_text(
            json.dumps({"seconds": seconds, "failures": failures, "steps": steps}, indent=1) + "\n"
        )
        if failures:
            print("\nFailures", *failures, sep="\n  ")
        statuses = [step["status"] for step in steps]
        counts = ", ".join(f"{statuses.count(x)} {x}" for x in ("passed", "failed", "skipped"))
        print(f"\nThe report is {report}, with each step's log beside it.")
        print(f"{counts} in {seconds:.0f} s")
        return 1 if failures else 0


def run_checks(session: Session, steps: schedule.Schedule, options: argparse.Namespace) -> None:
    checks: list[Step] = []
    if "algorithms" in options.only:
        checks += steps.algorithms()
    if "zoo" in options.only:
        checks += map(steps.zoo, options.models)
    if "pytorch" in options.only:
        checks += steps.pytorch()
    if "sanitizer" in options.only:
        if sanitizer := schedule.find_sanitizer():
            checks += steps.sanitizer(sanitizer)
        else:
            session.record(Outcome("sanitizer", skipped="compute-sanitizer is not installed"))
    session.run(checks, schedule.CHECKS_END, options.jobs)
    if "algorithms" in options.only:
        session.record(summary.coverage(session.outcomes))


def run_timings(session: Session, steps: schedule.Schedule, models: list[str]) -> None:
    session.run(map(steps.timing, models), schedule.TIMINGS_END)
    times = summary.collect_times(session.outcomes)
    for model in summary.JUDGED_MODELS:
        for precision in summary.PRECISIONS if model in models else ():
            session.record(summary.verdict(times, model, precision))
    cards = [x for outcome in session.outcomes for x in outcome.findings if "card" in x]
    if cards:
        print(f"\n{cards[0]['card']}, PyTorch {cards[0]['pytorch']}\n{summary.table(times)}")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default=Path("gpu-check-results"), help="for the report and logs")
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="run only these parts")
    add(
        "--models",
        nargs="+",
        choices=schedule.MODELS + schedule.TINY_MODELS,
        default=schedule.MODELS,
    )
    add("--image-size", type=int, default=224)
    add("--jobs", type=int, default=min(len(os.sched_getaffinity(0)), 12), help="checks at once")
    add("--plugin", type=Path, help="another plug-in in place of the folder's")
    options = parser.parse_args()
    if min(options.jobs, options.image_size) < 1:
        parser.error("--jobs and --image-size must be positive")
    return options


def main() -> int:
    options = parse_options()
    plugin = options.plugin and options.plugin.resolve()
    steps = schedule.Schedule(Path(__file__).resolve().parent, plugin, options.image_size)
    session = Session(options.output)
    session.run([steps.probe()], schedule.CHECKS_END)
    # Every other step would fail for the same reason.
    if not session.outcomes[0].failures:
        run_checks(session, steps, options)
        if "timing" in options.only:
            run_timings(session, steps, options.models)
    return session.finish()


if __name__ == "__main__":
    sys.exit(main())

"""Checks Relite on a model zoo, then times it beside ONNX Runtime, OpenVINO and MegEngine Lite."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from bench.check import check_relite
from bench.contenders import CONTENDERS, RELITE, RUNTIMES
from bench.errors import BenchError
from bench.flops import count_flops
from bench.machine import choose_cpus, cpu_name, measure_peak
from bench.report import format_checks, format_timings
from bench.results import Results, Row
from bench.tensors import TOLERANCE, load_tensors
from bench.timing import Case, time_case
from bench.zoo.build import ensure_zoo
from bench.zoo.catalog import ARCHITECTURES, BATCH_SIZES, Format, ZooModel


def positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--models", nargs="+", choices=ARCHITECTURES, default=list(ARCHITECTURES))
    add("--runtimes", nargs="+", choices=RUNTIMES, default=RUNTIMES)
    add("--threads", nargs="+", type=positive_int, default=[1, 2], help="default: 1 2")
    add("--batch", type=int, choices=BATCH_SIZES, default=1, help="timed batch size; default: 1")
    add("--rounds", type=positive_int, default=31, help="turns per runtime; default: %(default)s")
    add("--json", type=Path, metavar="FILE", help="also write all measurements here")
    stop = parser.add_mutually_exclusive_group().add_argument
    stop("--zoo-only", action="store_true", help="stop after building the zoo")
    stop("--check-only", action="store_true", help="stop after checking Relite's outputs")
    options = parser.parse_args()
    if options.check_only and RELITE not in options.runtimes:
        parser.error(f"--check-only needs {RELITE} among the --runtimes")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    return options


def time_models(models: list[ZooModel], options: argparse.Namespace, results: Results) -> None:
    choose_cpus(max(options.threads))  # Fails now rather than minutes into the run.
    contenders = [contender for contender in CONTENDERS if contender.runtime in options.runtimes]
    for model in models:
        flops = count_flops(model.file(Format.ONNX), load_tensors(model.inputs(options.batch)))
        for threads in options.threads:
            print(f"Timing {model.name}, threads: {threads}", file=sys.stderr)
            timings = time_case(Case(model, options.batch, threads), contenders, options.rounds)
            results.rows.append(Row(model.name, options.batch, threads, flops, timings))
            results.record_peak(threads, measure_peak(threads))


def run(options: argparse.Namespace) -> None:
    models = ensure_zoo(options.models)
    if options.zoo_only:
        print(models[0].folder)
        return

    results = Results(cpu_name())
    if RELITE in options.runtimes:
        results.checks = check_relite(models, options.threads)
        print(format_checks(results.checks), end="\n\n", flush=True)
    passed = all(check.passed for check in results.checks)
    if passed and not options.check_only:
        time_models(models, options, results)
        print(format_timings(results))
    if options.json:
        options.json.write_text(json.dumps(results.to_json(), indent=2) + "\n")
    if not passed:
        raise BenchError(f"Relite's outputs are off by more than {TOLERANCE:.0e}")


if __name__ == "__main__":
    try:
        run(parse_options())
    except BenchError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

"""Checks Relite on a model zoo, then times it beside ONNX Runtime, OpenVINO and MegEngine Lite."""

from __future__ import annotations

import argparse
import dataclasses
import datetime
import sys
from pathlib import Path

from bench.check import check_relite
from bench.contenders import RELITE, RUNTIMES
from bench.environments import REPOSITORY, cache_directory
from bench.errors import BenchError
from bench.machine import choose_cpus, hardware
from bench.publish import publish
from bench.report import format_aims, format_checks, format_conditions, format_table
from bench.results import Results
from bench.suites import SUITES, Suite
from bench.zoo.build import ensure_zoo
from bench.zoo.catalog import RECIPES, YOLOX_FILE

PAGE = REPOSITORY / "docs/performance.md"
# Each of these replaces a field of the chosen suites.
_OVERRIDES = ("runtimes", "threads", "rounds")


def positive_int(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return int(text)


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} or all; default: f32")
    add("--models", nargs="+", choices=RECIPES, metavar="NAME", help="any of %(choices)s")
    add("--networks", nargs="+", metavar="NAME", help="for held-out, from torchvision or timm")
    add("--runtimes", nargs="+", choices=RUNTIMES)
    add("--threads", nargs="+", type=positive_int, help="default: the suite's")
    add("--rounds", type=positive_int, help="turns per runtime; default: the suite's")
    add("--json", type=Path, metavar="FILE", help="the results file, which each suite adds to")
    stop = parser.add_mutually_exclusive_group().add_argument
    stop("--zoo-only", action="store_true", help="stop after building the models")
    stop("--check-only", action="store_true", help="stop after checking Relite's outputs")
    stop("--publish", action="store_true", help=f"only write the results file into {PAGE.name}")
    options = parser.parse_args(arguments)
    if unknown := set(options.suites) - {*SUITES, "all"}:
        parser.error(f"no suite is named {min(unknown)}; choose from {', '.join(SUITES)} and all")
    if options.publish and options.suites:
        parser.error("--publish runs no suites")
    options.suites = list(SUITES) if "all" in options.suites else options.suites or ["f32"]
    if options.networks and "held-out" not in options.suites:
        parser.error("--networks needs the held-out suite")
    if tuned := RECIPES.keys() & set(options.networks or ()):
        parser.error(f"--networks: {min(tuned)} is in the zoo, so it is not held out")
    if options.check_only and RELITE not in (options.runtimes or RUNTIMES):
        parser.error(f"--check-only needs {RELITE} among the --runtimes")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"--json: there is no folder {options.json.parent}")
    return options


def choose_suites(options: argparse.Namespace) -> list[Suite]:
    overrides = {name: getattr(options, name) for name in _OVERRIDES if getattr(options, name)}
    suites = []
    for name in dict.fromkeys(options.suites):
        suite = SUITES[name]
        models = [model for model in suite.models if model in (options.models or suite.models)]
        if name == "held-out" and options.networks:
            models = list(dict.fromkeys(options.networks))
        if "yolox_nano" in models and not YOLOX_FILE.exists():
            print(f"{name}: skipping yolox_nano, as there is no {YOLOX_FILE}", file=sys.stderr)
            models.remove("yolox_nano")
        if models or not suite.models:
            suites.append(dataclasses.replace(suite, models=models, **overrides))
    if not suites:
        raise BenchError(f"none of the --models is in {' or '.join(options.suites)}")
    return suites


def default_results_file() -> Path:
    (cache_directory() / "bench").mkdir(parents=True, exist_ok=True)
    return cache_directory() / "bench/results.json"


def results_file(options: argparse.Namespace) -> Path | None:
    """A narrowed run must not replace a full one unasked."""
    narrowed = any(getattr(options, name) for name in ("models", *_OVERRIDES))
    return options.json or (None if narrowed else default_results_file())


def measure(suites: list[Suite], file: Path | None) -> None:
    kept = Results.to_extend(file, hardware()) if file else Results(hardware())
    fresh = Results(hardware())
    for suite in suites:
        for name, table in zip(suite.tables, suite.measure(suite), strict=True):
            if table.rows:
                dated = dataclasses.replace(table, date=datetime.date.today().isoformat())
                fresh.tables[name] = kept.tables[name] = dated
                print(format_table(name, dated), end="\n\n", flush=True)
        if file:
            kept.save(file)
    print(format_aims(fresh), format_conditions(fresh), sep="\n\n")
    if file:
        print(f"- Added to {file}")


def run(options: argparse.Namespace) -> None:
    if options.publish:
        publish(Results.load(options.json or default_results_file()), PAGE)
        return
    suites = choose_suites(options)
    models = ensure_zoo(dict.fromkeys(model for suite in suites for model in suite.models))
    if options.zoo_only:
        print(cache_directory() / "zoo")
        return

    threads = sorted({count for suite in suites for count in suite.threads})
    if not options.check_only:
        choose_cpus(threads[-1])  # Fails now rather than minutes into the run.
    if RELITE in (options.runtimes or RUNTIMES):
        checks = check_relite(models, threads)
        failed = [check for check in checks if not check.passed]
        if failed:
            raise BenchError(f"Relite's outputs are off:\n{format_checks(failed)}")
        if options.check_only:
            print(format_checks(checks))
            return
    measure(suites, results_file(options))


if __name__ == "__main__":
    try:
        run(parse_options(sys.argv[1:]))
    except BenchError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)

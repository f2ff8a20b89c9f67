"""Compares Relite with ONNX Runtime on published models, and times shapes that change."""

from __future__ import annotations

import argparse
import functools
import sys
from collections.abc import Callable, Iterator

import onnxruntime
import relite

from bench.errors import BenchError
from bench.machine import cpu_name
from model_check import minilm, shapes
from model_check.compare import Finding, check_export
from model_check.decoder import check_decoder

CHECKS: dict[str, Callable[[int], Iterator[Finding]]] = {
    "minilm": minilm.check_float,
    "minilm-quantized": minilm.check_quantized,
    "distilgpt2": check_decoder,
    **{name: functools.partial(check_export, name) for name in ("vit", "detr", "whisper")},
    "unseen-shapes": shapes.check_unseen_cost,
    "memory": shapes.check_memory,
}
_VERDICTS = {True: "ok", False: "FAILED", None: ""}


def _findings(name: str, threads: int) -> Iterator[Finding]:
    """A model that cannot be fetched, exported or run fails its own check, and no other."""
    try:
        yield from CHECKS[name](threads)
    except (relite.Error, BenchError, OSError) as error:
        yield Finding(False, str(error))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev check-models", description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"of {', '.join(CHECKS)} (all)")
    parser.add_argument("--threads", type=int, default=2, help="for both runtimes (2)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.checks if name not in CHECKS]:
        parser.error(f"unknown check {unknown[0]!r}; expected any of {', '.join(CHECKS)}")

    print(f"{cpu_name()}, {relite.isa()}, --threads {arguments.threads}")
    print(f"Relite {relite.__version__}, ONNX Runtime {onnxruntime.__version__}")
    verdicts = []
    for name in arguments.checks or CHECKS:
        for finding in _findings(name, arguments.threads):
            print(f"{_VERDICTS[finding.passed]:7}{name:18}{finding.text}", flush=True)
            verdicts.append(finding.passed)
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return int(False in verdicts)


if __name__ == "__main__":
    sys.exit(main())

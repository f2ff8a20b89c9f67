"""Running both runtimes, and the verdicts on what they give."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import onnxruntime
import relite

from bench.tensors import TOLERANCE, Tensors, relative_error
from model_check.files import exported


@dataclass(frozen=True)
class Finding:
    """One line of the report. `passed` is None for a figure that has no limit."""

    passed: bool | None
    text: str


class OnnxRuntime:
    """A session with the `run` of `relite.Model`."""

    def __init__(self, model: Path | bytes, threads: int, *, optimize: bool = True) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Spinning threads would take the cores from Relite's next run.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Without VNNI, the default integer product saturates.
        options.add_session_config_entry("session.x64quantprecision", "1")
        if not optimize:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(model, options)

    def run(self, inputs: Tensors) -> Tensors:
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(None, inputs)))


def within_tolerance(subject: str, errors: Mapping[str, float]) -> Finding:
    """The verdict on the largest of the relative errors, which are by case."""
    worst = max(errors, key=errors.__getitem__)
    return Finding(
        errors[worst] <= TOLERANCE,
        f"{subject}: largest error {errors[worst]:.1e} ({worst}), limit {TOLERANCE:.0e}",
    )


def compare(model: Path | bytes, cases: Mapping[str, Tensors], threads: int) -> dict[str, float]:
    """Relite's relative error in each case. One loaded model runs them all."""
    ours, theirs = relite.Model(model, threads=threads), OnnxRuntime(model, threads)
    return {name: relative_error(ours.run(case), theirs.run(case)) for name, case in cases.items()}


def check_export(name: str, threads: int) -> Iterator[Finding]:
    path, cases = exported(name)
    yield within_tolerance(f"{len(cases)} cases", compare(path, cases, threads))

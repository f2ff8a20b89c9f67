"""What a step's process found, passed to the script that started it as lines of JSON."""

from __future__ import annotations

import contextlib
import json
import traceback
from collections.abc import Iterator
from typing import Any

from bench.tensors import TOLERANCE, relative_error
from gpu_check.steps import FINDING_MARKER

# Factors with 10 bits of mantissa, through dozens of layers. It is still several times less than
# what separates the outputs for two images.
REDUCED_TOLERANCE = 2e-2


def report(**finding: object) -> None:
    """At once, so that a crash or the time limit does not lose it."""
    print(FINDING_MARKER + json.dumps(finding), flush=True)


class Check:
    def __init__(self) -> None:
        self.error = 0.0

    def close(self, actual: Any, expected: Any, tolerance: float = TOLERANCE) -> None:
        error = relative_error({"": actual}, {"": expected})
        if error > tolerance:
            raise AssertionError(f"the error is {error:.1e}, and the tolerance {tolerance:.0e}")
        self.error = max(self.error, error)


@contextlib.contextmanager
def check(name: str) -> Iterator[Check]:
    """Reports the outcome of the block, and carries on if it fails."""
    current = Check()
    try:
        yield current
    except Exception as error:
        traceback.print_exc()
        report(check=name, failure=f"{type(error).__name__}: {error}")
    else:
        report(check=name, error=current.error)

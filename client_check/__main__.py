"""Runs one script on the unmodified megenginelite package, with its own library and with Relite's,
and compares what it observes."""

from __future__ import annotations

import argparse
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TOLERANCE = 1e-5

# Where Relite differs on purpose: what it must give there, and why.
DIFFERENCES: dict[str, tuple[Any, str]] = {
    "making: seven axes": (4, "seven axes are accepted"),
    "making: place after a copy": ([0, 1, True], "a copy keeps the destination's device"),
    "slices: growing": ("RuntimeError", "a slice cannot grow over its parent"),
    "slices: reshape of a strided view": ("RuntimeError", "it would read the wrong elements"),
    "configuring: output layout": ([[2, 10], 0], "outputs follow the configured inputs"),
    "sharing_networks: from a sharer": (None, "shared weights can be shared again"),
    "sharing_networks: second load": ("RuntimeError", "a second model is not silently ignored"),
    "settings: threads before": ([[0, 2, False], 0], "the stream id is not the thread count"),
}


def agree(a: Any, b: Any) -> bool:
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(agree, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return bool(a == b)


def run_module(name: str, folder: Path, library: Path | None = None) -> None:
    environment = {key: value for key, value in os.environ.items() if key != "LITE_LIB_PATH"}
    environment["PYTHONPATH"] = str(ROOT)
    if library:
        environment["LITE_LIB_PATH"] = str(library)
    command = [sys.executable, "-m", f"client_check.{name}"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=600)
    if done.returncode != 0:
        sys.stderr.buffer.write(done.stderr[-4000:])
        sys.exit(f"{name} ended with status {done.returncode} on {library or 'MegEngine'}.")


def observe(models: Path, library: Path | None) -> dict[str, Any]:
    folder = Path(shutil.copytree(models, models.with_name("relite" if library else "megengine")))
    run_module("observe", folder, library)
    report = json.loads((folder / "observations.json").read_text())
    (loaded,) = report["libraries"]
    if (Path(loaded) != library) if library else ("liblite_shared_whl" not in loaded):
        sys.exit(f"The package loaded the wrong library, {loaded}.")
    return dict(report["observations"])


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev check-clients", description=__doc__)
    parser.add_argument("--library", type=Path, default=ROOT / "dist/lib/liblite_shared.so")
    library = parser.parse_args().library.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        models = Path(shutil.copytree(ROOT / "test/c_api/packed", Path(scratch, "models")))
        shutil.copy(ROOT / "examples/digits/digits.mge", models)
        run_module("models", models)
        theirs, ours = observe(models, None), observe(models, library)

    same = intended = failed = 0
    for label in {**theirs, **ours}:
        their, our = theirs.get(label, "missing"), ours.get(label, "missing")
        expected, reason = DIFFERENCES.get(label, (their, ""))
        if not agree(our, expected):
            failed += 1
            print(f"FAILED {label}\n  expected {expected!s:.400}\n  Relite   {our!s:.400}")
        elif agree(our, their):
            same += 1
        else:
            intended += 1
            print(f"{label}: {our}, not {their}, as {reason}")
    print(f"{same} the same, {intended} different on purpose, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

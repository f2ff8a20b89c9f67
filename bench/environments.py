"""Starts modules of this package in the environments that hold the other runtimes."""

from __future__ import annotations

import enum
import functools
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from bench.errors import BenchError

REPOSITORY = Path(__file__).resolve().parent.parent


class Environment(enum.Enum):
    """A conda environment, by the file that pins it."""

    MAIN = "environment.yml"
    PEERS = "toolchain/envs/peers.yml"
    MEGENGINE = "toolchain/envs/megengine.yml"
    MODELS = "toolchain/envs/models.yml"


def cache_directory() -> Path:
    """The same folder that toolchain/ensure_env.sh uses."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("RELITE_CACHE") or user_cache / "relite").resolve()


@functools.cache
def interpreter(environment: Environment) -> Path:
    """The environment's Python. Creates the environment on first use."""
    if environment is Environment.MAIN:
        return Path(sys.executable)
    command = [REPOSITORY / "toolchain/ensure_env.sh", REPOSITORY / environment.value]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        raise BenchError(f"could not create the environment of {environment.value}")
    return Path(result.stdout.strip()) / "bin/python"


def child_variables(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    search_path = filter(None, [str(REPOSITORY), os.environ.get("PYTHONPATH")])
    return {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(search_path),
        **(extra or {}),
    }


def run_module(
    environment: Environment,
    module: str,
    *arguments: str | Path,
    variables: Mapping[str, str] | None = None,
    time_limit_s: float = 1800,
) -> None:
    """Runs `python -m module`. Its output, mostly warnings, is shown only when it fails."""
    try:
        result = subprocess.run(
            [interpreter(environment), "-m", module, *arguments],
            env=child_variables(variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=time_limit_s,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise BenchError(f"{module} did not finish in {time_limit_s:g} s") from None
    if result.returncode != 0:
        raise BenchError(f"{module} ended with status {result.returncode}:\n{result.stdout}")

"""Turns a filled dist/ into a wheel, C archives and crates."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def environment(spec: str) -> Path:
    """The prefix of the conda environment of `spec`, a path in the repository."""
    command = [ROOT / "toolchain" / "ensure_env.sh", ROOT / spec]
    return Path(subprocess.check_output(command, text=True).rstrip("\n"))

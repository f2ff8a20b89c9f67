"""Tells Hatchling what the wheel holds. It builds a dist/, unless RELITE_DIST names one."""

from __future__ import annotations

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # Hatchling loads this file by path.

from toolchain.package import ROOT
from toolchain.package.licenses import license_files


def _build(folder: Path) -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise SystemExit("Relite's wheel can be built only on Linux, on x86-64.")
    subprocess.run([ROOT / "dev", "build", "--into", folder], check=True)


def _contents(dist: Path) -> dict[str, Path]:
    """The files of the package `relite`, by their paths in it."""
    package = dist / "python" / "relite"
    modules = {file.name: file for file in package.iterdir() if file.is_file()}
    # A wheel cannot hold the link librelite.so, which only a linker needs.
    binaries = [*dist.glob("bin/*"), *dist.glob("lib/*.so*")]
    native = {str(file.relative_to(dist)): file for file in binaries if not file.is_symlink()}
    return modules | native | license_files(dist)


class WheelHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # pip hides installed packages through this, which would also blind the toolchain's own pip.
        os.environ.pop("PYTHONPATH", None)
        if "RELITE_DIST" in os.environ:
            dist = Path(os.environ["RELITE_DIST"]).resolve()
        else:
            self._scratch = tempfile.TemporaryDirectory()  # Lasts until the wheel is written.
            dist = Path(self._scratch.name)
            _build(dist)
        build_data["tag"] = "py3-none-manylinux_2_28_x86_64"
        build_data["pure_python"] = False
        for name, file in sorted(_contents(dist).items()):
            build_data["force_include"][str(file)] = f"relite/{name}"

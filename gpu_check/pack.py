"""Builds the self-contained folder from dist/ and the programs that test CUDA algorithms."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAX_BYTES = 50_000_000

# What the steps import from the benchmark.
_SHARED_MODULES = (
    "bench/__init__.py",
    "bench/tensors.py",
    "bench/zoo/__init__.py",
    "bench/zoo/weights.py",
)


def _tool(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _add_binary(source: Path, target: Path, libraries: Path) -> None:
    """Adds it stripped, with whatever it needs from the environment. The rest is glibc's."""
    _copy(source, target)
    target.chmod(0o755)
    _tool("strip", target)
    needed = _tool("patchelf", "--print-needed", target).split()
    bundled = [name for name in needed if Path(sys.prefix, "lib", name).exists()]
    if bundled:
        # DT_RPATH comes before LD_LIBRARY_PATH, which may lead to an older libstdc++.
        _tool("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", target)
    for name in bundled:
        if not (libraries / name).exists():
            _add_binary(Path(sys.prefix, "lib", name), libraries / name, libraries)


def pack(programs: list[Path], dist: Path, folder: Path) -> int:
    """Returns the folder's size in bytes."""
    shutil.rmtree(folder, ignore_errors=True)
    libraries = folder / "lib"
    for name in ("librelite.so.1", "librelite_cuda.so"):
        _add_binary(dist / "lib" / name, libraries / name, libraries)
    for program in programs:
        # Packages may give their programs the same name.
        _add_binary(program, folder / "tests" / f"{program.parent.name}_{program.name}", libraries)
    ignore = shutil.ignore_patterns("__pycache__", "pack.py", "run.py")
    shutil.copytree(dist / "python", folder / "python", ignore=ignore)
    shutil.copytree(ROOT / "gpu_check", folder / "gpu_check", ignore=ignore)
    shutil.copy(ROOT / "gpu_check" / "run.py", folder)
    for module in _SHARED_MODULES:
        _copy(ROOT / module, folder / module)
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", type=Path, metavar="TEST_PROGRAM")
    programs = parser.parse_args().programs
    folder = ROOT / "dist" / "gpu-check"
    try:
        size = pack(programs, ROOT / "dist", folder)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"gpu-check: {error}")
    if size >= MAX_BYTES:
        sys.exit(f"gpu-check: {folder} has {size / 1e6:.1f} MB; the limit is {MAX_BYTES / 1e6:.0f}")
    print(f"Built {folder} ({size / 1e6:.1f} MB). Copy it to a machine with a GPU, and run run.py.")


if __name__ == "__main__":
    main()

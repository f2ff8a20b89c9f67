"""Writes one kind of package."""

from __future__ import annotations

import argparse
import gzip
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from toolchain.package import ROOT, environment
from toolchain.package.licenses import license_files
from toolchain.package.version import VERSION


def write_wheel(dist: Path, output: Path) -> None:
    command = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"-d{output}"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"RELITE_DIST": str(dist)}, check=True)


def _without_the_builder(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    mode = 0o755 if entry.mode & 0o100 else 0o644
    return entry.replace(mtime=1577836800, mode=mode, uid=0, gid=0, uname="", gname="", deep=False)


def write_archive(dist: Path, output: Path, cpu: str) -> None:
    name = f"relite-{VERSION}-linux-{cpu}"
    contents = {folder: dist / folder for folder in ("bin", "include", "lib")}
    contents |= {file: ROOT / file for file in ("CHANGELOG.md", "LICENSE", "NOTICE")}
    contents |= license_files(dist)
    path = output / f"{name}.tar.gz"
    with gzip.GzipFile(path, "wb", 6, mtime=0) as file, tarfile.open(None, "w", file) as archive:
        for entry, source in sorted(contents.items()):
            archive.add(source.resolve(), f"{name}/{entry}", filter=_without_the_builder)
    print(path)


def write_crates(output: Path) -> None:
    tools = environment("toolchain/envs/rust.yml") / "bin"
    with tempfile.TemporaryDirectory() as target:
        flags = ["-prelite-sys", "-prelite", "--offline", "--no-verify", "--allow-dirty", "--quiet"]
        subprocess.run(
            ["cargo", "package", *flags, f"--target-dir={target}"],
            cwd=ROOT,
            env=os.environ | {"PATH": f"{tools}:{os.environ['PATH']}"},
            check=True,
        )
        for crate in sorted(Path(target).glob("package/*.crate")):
            print(shutil.copy(crate, output))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["wheel", "x86_64", "aarch64", "crates"])
    parser.add_argument("dist", type=Path, help="what ./dev build filled, for that processor")
    parser.add_argument("output", type=Path, help="the folder for the package")
    arguments = parser.parse_args()
    dist, output = arguments.dist.resolve(), arguments.output.resolve()
    output.mkdir(parents=True, exist_ok=True)
    if arguments.kind == "wheel":
        write_wheel(dist, output)
    elif arguments.kind == "crates":
        write_crates(output)
    else:
        write_archive(dist, output, arguments.kind)


if __name__ == "__main__":
    main()

"""Finds the licence texts of the software that NOTICE lists, in the toolchain's packages."""

from __future__ import annotations

import json
import re
from pathlib import Path

from toolchain.package import ROOT, environment

_CUDA_RUNTIME = "cuda-cudart-static"

# Patterns within the environment, for texts that conda's own record of a package lacks.
_INSTALLED = {
    "libjpeg-turbo": ["share/doc/libjpeg-turbo/LICENSE.md", "share/doc/libjpeg-turbo/README.ijg"],
    "libstdcxx": ["share/licenses/libstdc++/*"],
    "onnx": ["lib/python3.*/site-packages/onnx-*.dist-info/licenses/*"],
}


def listed() -> list[str]:
    """The first column of NOTICE's table."""
    table = (ROOT / "NOTICE").read_text("utf-8").partition("---\n")[2].partition("\n\n")[0]
    return re.findall(r"^\S+", table, re.MULTILINE)


def _texts(prefix: Path, name: str) -> list[Path]:
    if name in _INSTALLED:
        return [text for pattern in _INSTALLED[name] for text in prefix.glob(pattern)]
    (record,) = prefix.glob(f"conda-meta/{name}-[0-9]*.json")
    package = Path(json.loads(record.read_bytes())["extracted_package_dir"])
    return list(package.glob("info/licenses/*"))


def license_files(dist: Path) -> dict[str, Path]:
    """The texts that go with the binaries of `dist`, by their paths in a package."""
    prefixes = dict.fromkeys(listed(), environment("environment.yml"))
    if (dist / "lib" / "librelite_cuda.so").exists():
        prefixes[_CUDA_RUNTIME] = environment("toolchain/envs/cuda.yml")
    else:
        del prefixes[_CUDA_RUNTIME]
    files = {}
    for name, prefix in prefixes.items():
        texts = _texts(prefix, name)
        if not texts:
            raise FileNotFoundError(
                f"The licence of {name} is gone from conda's package cache. "
                f"Delete {prefix}, and it will be installed again."
            )
        files.update({f"licenses/{name}/{text.name}": text for text in texts})
    return files

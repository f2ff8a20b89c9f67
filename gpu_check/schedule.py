"""Which steps there are, and how long each may take."""

from __future__ import annotations

import importlib.util
import os
import shutil
import sys
from pathlib import Path

from gpu_check.steps import Step

# The judged models come first, in case time runs out.
MODELS = ("resnet50", "mobilenet_v2", "bert_base", "resnet18", "shufflenet_v2", "efficientnet_b0")
# These run only on request.
TINY_MODELS = ("bert_tiny",)

# Seconds from the start. The checks share the GPU; the timings have it alone.
CHECKS_END = 240
TIMINGS_END = 465

_SANITIZER_OPTIONS = (
    *("--kernel-name", "kns=relite"),  # Relite's own kernels: their namespace is in their names.
    *("--report-api-errors", "no"),  # NVIDIA's libraries probe with calls that fail.
    *("--error-exitcode", "86"),
    *("--print-limit", "20"),
)


def wheel_library_folders() -> list[str]:
    spec = importlib.util.find_spec("nvidia")
    roots = (spec and spec.submodule_search_locations) or []
    return [str(folder) for root in roots for folder in sorted(Path(root).glob("*/lib"))]


def find_sanitizer() -> str | None:
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    return shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)


def _prepended(variable: str, *folders: object) -> dict[str, str]:
    paths = [*map(str, folders), os.environ.get(variable, "")]
    return {variable: os.pathsep.join(filter(None, paths))}


class Schedule:
    def __init__(self, folder: Path, plugin: Path | None, image_size: int) -> None:
        self._programs = sorted((folder / "tests").iterdir())
        self._image_size = image_size
        # Python gets no help in finding the plug-in or NVIDIA's libraries: users have none either.
        self._python = _prepended("PYTHONPATH", folder, folder / "python")
        if plugin:
            self._python["RELITE_CUDA_PLUGIN"] = str(plugin)
        self._native = {
            "RELITE_CUDA_PLUGIN": str(plugin or folder / "lib" / "librelite_cuda.so"),
            "RELITE_REQUIRE_GPU": "1",
            **_prepended("LD_LIBRARY_PATH", *wheel_library_folders()),
        }

    def probe(self) -> Step:
        return Step("probe", [sys.executable, "-m", "gpu_check.probe"], 60, self._python)

    def algorithms(self) -> list[Step]:
        return [Step(f"algorithms {x.name}", [str(x)], 150, self._native) for x in self._programs]

    def sanitizer(self, program: str) -> list[Step]:
        return [
            Step(
                f"{tool} {target.name}",
                [program, "--tool", tool, *_SANITIZER_OPTIONS, str(target)],
                200,
                self._native,
                skip_pattern=r"(?im)^=+ .*device not supported.*",
            )
            for tool in ("memcheck", "racecheck")
            for target in self._programs
        ]

    def zoo(self, model: str) -> Step:
        return self._module("zoo", model, 150)

    def pytorch(self) -> list[Step]:
        return [self._module(name, "shufflenet_v2", 120) for name in ("interop", "relite_first")]

    def timing(self, model: str) -> Step:
        return self._module("timing", model, 90)

    def _module(self, name: str, model: str, limit: float) -> Step:
        command = [sys.executable, "-m", f"gpu_check.{name}", model, str(self._image_size)]
        # Steps run side by side, and PyTorch's idle threads spin.
        return Step(f"{name} {model}", command, limit, {**self._python, "OMP_NUM_THREADS": "4"})

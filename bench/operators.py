"""Times .mge files of one operator each. bench/convert/single_operators.py defines them."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path

from bench.contenders import Contender
from bench.environments import REPOSITORY, Environment, cache_directory, run_module
from bench.results import Series
from bench.runtimes import Job
from bench.tensors import load_tensors
from bench.timing import start_checked, take_turns
from bench.zoo.cases import Expectation

NAMES = (
    "resize_u8",
    "resize_cubic_u8",
    "resize_f32",
    "resize_nearest_f32",
    "warp_perspective_u8",
    "warp_perspective_f32",
    "warp_affine_u8",
    "warp_affine_f32",
    "remap_f32",
    "cvt_color_bgr_rgb",
    "cvt_color_rgb_gray",
    "cvt_color_nv21_rgb",
    "type_cvt_u8_f32",
    "type_cvt_f32_u8",
    "roi_align",
    "deformable_conv",
    "correlation",
    "topk",
    "argsort",
    "nms",
    "lstm",
    "rnn",
)
_WRITER = "bench.convert.single_operators"


@functools.cache
def _ensure_files() -> Path:
    source = REPOSITORY.joinpath(*_WRITER.split(".")).with_suffix(".py").read_bytes()
    key = hashlib.sha256(source + " ".join(NAMES).encode()).hexdigest()[:12]
    folder = cache_directory() / f"zoo/operators-{key}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch) / "operators"
            # MegEngine's reference kernels give the expected outputs.
            variables = {"MGB_USE_MEGDNN_DBG": "2"}
            run_module(Environment.MEGENGINE, _WRITER, draft, *NAMES, variables=variables)
            draft.replace(folder)
    return folder


def time_operator(
    name: str, contenders: Sequence[Contender], threads: int, rounds: int
) -> list[Series]:
    """Milliseconds for a run."""
    folder = _ensure_files() / name
    inputs, expected = (
        load_tensors(folder / "inputs"),
        Expectation(load_tensors(folder / "outputs")),
    )
    with contextlib.ExitStack() as stack:
        started = []
        for each in contenders:
            job = Job(each.runtime, str(folder / "model.mge"), threads, "", 1, single_operator=True)
            started.append(
                stack.enter_context(start_checked(name, each, job, inputs, expected, {}))
            )
        return take_turns(started, rounds)

"""Has MegEngine dump one operator per file, at the sizes that deployments use, and run it.

python -m bench.convert.single_operators FOLDER NAME...
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import megengine as mge
import megengine.module
import numpy as np
from megengine.core._imperative_rt.core2 import apply
from megengine.core.ops import builtin
from megengine.functional import nn, vision
from megengine.utils.comp_graph_tools import GraphInference
from numpy.typing import NDArray

from bench.tensors import save_tensors

Array = NDArray[Any]
# A function of MegEngine's tensors, and its arguments.
Example = tuple[Callable[..., Any], list[Array]]

_RNG = np.random.default_rng(0)


def _normal(*shape: int) -> Array:
    return _RNG.standard_normal(shape, np.float32)


def _bytes(*shape: int) -> Array:
    return _RNG.integers(0, 256, shape, np.uint8)


def _distinct(rows: int, columns: int) -> Array:
    """Without ties, whose order is each runtime's own."""
    return _RNG.permutation(rows * columns).reshape(rows, columns).astype(np.float32)


def _boxes(count: int, extent: int) -> Array:
    corners = _RNG.uniform(0, extent * 0.7, (count, 2))
    sizes = _RNG.uniform(extent * 0.05, extent * 0.3, (count, 2))
    return np.hstack([corners, corners + sizes]).astype(np.float32)


def _crops(count: int, scale: float, rows: int) -> Array:
    """Slightly turned, as in the alignment of faces."""
    matrix = np.array([[scale, -0.2 * scale, 90], [0.2 * scale, scale, -10], [1e-4, 2e-4, 1]])
    return (matrix * _RNG.uniform(0.9, 1.1, (count, 3, 3)))[:, :rows].astype(np.float32)


def _resize(x: Array, size: tuple[int, int], mode: str, layout: str) -> Example:
    op = builtin.Resize(imode=mode, format=layout)
    return lambda x: apply(op, x, mge.Tensor(np.array(size, np.int32))), [x]


def _warp(x: Array, size: int, scale: float, rows: int, layout: str) -> Example:
    warp = vision.warp_perspective if rows == 3 else vision.warp_affine
    function = functools.partial(
        warp, out_shape=(size, size), border_mode="constant", format=layout
    )
    return function, [x, _crops(len(x), scale, rows)]


def _undistort(height: int, width: int) -> Example:
    centre = np.array([width, height]) / 2
    offsets = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1) - centre
    radius = np.square(offsets / width).sum(-1, keepdims=True)
    positions = (centre + offsets * (1 + 0.2 * radius))[None].astype(np.float32)
    return vision.remap, [_normal(1, 3, height, width), positions]


def _color(mode: str, x: Array) -> Example:
    return functools.partial(vision.cvt_color, mode=mode), [x]


def _roi_align() -> Example:
    regions = np.hstack([np.zeros((100, 1), np.float32), _boxes(100, 800)])
    function = functools.partial(vision.roi_align, output_shape=7, spatial_scale=1 / 16)
    return function, [_normal(1, 256, 50, 50), regions]


def _deformable_conv() -> Example:
    weight = mge.Tensor(_normal(64, 64, 3, 3) / 24)
    return (
        lambda x, offset, mask: nn.deformable_conv2d(x, weight, offset, mask, padding=1),
        [_normal(1, 64, 20, 20), _normal(1, 18, 20, 20), np.abs(_normal(1, 9, 20, 20))],
    )


def _recurrent(module: Callable[..., Any], states: int) -> Example:
    layer = module(128, 128)
    layer.eval()

    def function(x: Any, *state: Any) -> Any:
        return layer(x, state if states > 1 else state[0])[0]

    return function, [_normal(50, 1, 128), *(_normal(1, 1, 128) for _ in range(states))]


_EXAMPLES: dict[str, Callable[[], Example]] = {
    "resize_u8": lambda: _resize(_bytes(1, 1080, 1920, 3), (384, 640), "LINEAR", "NHWC"),
    "resize_cubic_u8": lambda: _resize(_bytes(1, 480, 640, 3), (224, 224), "CUBIC", "NHWC"),
    "resize_f32": lambda: _resize(_normal(1, 21, 64, 64), (256, 256), "LINEAR", "NCHW"),
    "resize_nearest_f32": lambda: _resize(_normal(1, 256, 20, 20), (40, 40), "NEAREST", "NCHW"),
    "warp_perspective_u8": lambda: _warp(_bytes(1, 720, 1280, 3), 512, 1.2, 3, "NHWC"),
    "warp_perspective_f32": lambda: _warp(_normal(1, 3, 480, 640), 224, 1.8, 3, "NCHW"),
    "warp_affine_u8": lambda: _warp(_bytes(4, 480, 640, 3), 112, 2, 2, "NHWC"),
    "warp_affine_f32": lambda: _warp(_normal(1, 480, 640, 3), 256, 1.5, 2, "NHWC"),
    "remap_f32": lambda: _undistort(480, 640),
    "cvt_color_bgr_rgb": lambda: _color("BGR2RGB", _bytes(1, 720, 1280, 3)),
    "cvt_color_rgb_gray": lambda: _color("RGB2GRAY", _bytes(1, 720, 1280, 3)),
    "cvt_color_nv21_rgb": lambda: _color("BT601_YUV2RGB_NV21", _bytes(1, 1080, 1280, 1)),
    "type_cvt_u8_f32": lambda: (lambda x: x.astype("float32"), [_bytes(1, 3, 640, 640)]),
    "type_cvt_f32_u8": lambda: (
        lambda x: x.astype("uint8"),
        [np.abs(_normal(1, 3, 640, 640)) * 40],
    ),
    "roi_align": _roi_align,
    "deformable_conv": _deformable_conv,
    "correlation": lambda: (
        functools.partial(vision.correlation, max_displacement=4, pad_size=4),
        [_normal(1, 64, 24, 32), _normal(1, 64, 24, 32)],
    ),
    "topk": lambda: (
        lambda x: apply(
            builtin.TopK(mode="value_idx_sorted"), x, mge.Tensor(np.array([-1000], np.int32))
        ),
        [_distinct(1, 200_000)],
    ),
    "argsort": lambda: (
        lambda x: apply(builtin.Argsort(order="descending"), x),
        [_distinct(1, 20_000)],
    ),
    "nms": lambda: (lambda x: apply(builtin.NMSKeep(0.5, 300), x), [_boxes(2000, 800)[None]]),
    "lstm": lambda: _recurrent(mge.module.LSTM, 2),
    "rnn": lambda: _recurrent(mge.module.RNN, 1),
}


def _write(folder: Path, function: Callable[..., Any], arrays: list[Array]) -> None:
    inputs = {f"x{i}": array for i, array in enumerate(arrays)}
    trace = mge.jit.trace(lambda *xs: function(*xs), symbolic=True, capture_as_const=True)
    results = trace(*map(mge.Tensor, arrays))
    names = [f"y{i}" for i in range(1 if isinstance(results, mge.Tensor) else len(results))]
    save_tensors(folder / "inputs", inputs)
    file = str(folder / "model.mge")
    trace.dump(file, arg_names=list(inputs), output_names=names)
    save_tensors(folder / "outputs", GraphInference(file).run(inp_dict=inputs))


if __name__ == "__main__":
    for name in sys.argv[2:]:
        _write(Path(sys.argv[1]) / name, *_EXAMPLES[name]())

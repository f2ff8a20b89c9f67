"""Resize on planar images."""

import megengine as mge
import megengine.functional as F
import numpy as np
from dumping import AS_TRACED, call, normal, write
from megengine.core.ops import builtin


def resizing(x):
    plane = x[:, :2].reshape(-1, 2, 14, 3)
    # From 14 to 4 or to 32, float32 rounding picks other neighbours than exact arithmetic would.
    sizes = {"larger": (32, 4), "smaller": (4, 2), "row": (1, 7)}
    return {
        "doubled": F.vision.interpolate(plane, scale_factor=2, mode="nearest"),
        **{
            f"{mode}_{name}": call(
                builtin.Resize(imode=mode, format="NCHW"), plane, mge.Tensor(np.int32(size))
            )
            for mode in ("NEAREST", "LINEAR", "CUBIC")
            for name, size in sizes.items()
        },
    }


def main():
    maps = [{"x": normal(batch, 4, 7, 6)} for batch in (1, 2)]
    write("resizing.traced", resizing, maps, **AS_TRACED)

"""Dumps networks under MegEngine's layout options, in float32 and int8. Runs in its environment."""

from __future__ import annotations

import sys
from pathlib import Path

import megengine as mge
import numpy as np

from bench.dump_options import LAYOUTS, NETWORKS, PLAIN
from bench.tensors import save_tensors
from bench.zoo import megengine_networks as networks


def main() -> None:
    folder = Path(sys.argv[1])
    np.random.seed(0)
    x = np.random.standard_normal((1, 3, 224, 224)).astype(np.float32)
    save_tensors(folder / "inputs", {"x": x})
    for name in NETWORKS:
        floats = getattr(networks, name)()
        for kind, network in {
            "f32": floats,
            "int8": networks.to_int8(floats, mge.Tensor(x)),
        }.items():
            logits = network(mge.Tensor(x)).numpy()
            save_tensors(folder / f"{name}_{kind}.expected", {"logits": logits})
            traced = mge.jit.trace(network, symbolic=True, capture_as_const=True)
            traced(mge.Tensor(x))
            for layout in (PLAIN, *LAYOUTS[kind]):
                option = "fuse_conv_bias_nonlinearity" if layout == PLAIN else layout
                traced.dump(
                    str(folder / f"{name}_{kind}.{layout}.mge"),
                    arg_names=["x"],
                    output_names=["logits"],
                    **{f"enable_{option}": True},
                )


if __name__ == "__main__":
    main()

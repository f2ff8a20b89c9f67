"""One small network under the plain dump options, and the ways to store weights."""

import tempfile
from pathlib import Path

import megengine.functional as F
import megengine.module as M
import numpy as np
from dumping import (
    AS_TRACED,
    CONTAINERS,
    FOLDER,
    FUSED,
    SHARED,
    dump,
    normal,
    record,
    save,
    weight,
    write,
)
from megengine.core.ops import builtin
from megengine.core.tensor import megbrain_graph as G


class Network(M.Module):
    """A little of each block of the common classifiers."""

    def __init__(self):
        super().__init__()
        self.stem = M.ConvBn2d(3, 8, 3, padding=1, bias=False)
        self.branch = M.ConvBn2d(8, 8, 3, padding=1)
        self.depthwise = M.Conv2d(8, 8, 3, stride=2, padding=1, groups=8)
        self.gate = M.Conv2d(8, 8, 1)
        self.head = M.Linear(8, 5)
        for name, tensor in self.named_tensors():
            value = weight(*tensor.shape).numpy()
            tensor[...] = np.abs(value) + 0.5 if name.endswith(("var", "bn.weight")) else value
        self.eval()

    def forward(self, x):
        stem = F.relu(self.stem(x))
        y = F.hswish(self.depthwise(F.relu(self.branch(stem) + stem)))
        y = F.relu6(y * F.sigmoid(self.gate(F.adaptive_avg_pool2d(y, 1))))
        logits = self.head(y.mean(axis=(2, 3)))
        return {"logits": logits, "probabilities": F.softmax(logits)}


def write_wrapped(name, network, runs, **options):
    """MegEngine's loader refuses the wrapper, so the bare model gives the outputs."""
    with tempfile.TemporaryDirectory() as scratch:
        case = Path(scratch) / "x.npy"
        np.save(case, runs[0]["x"])
        for container, choice in CONTAINERS.items():
            model = dump(network, runs[0], input_data=[f"x:{case}"], **choice, **options)
            (FOLDER / f"{name}_{container}.mge").write_bytes(model)
    record(FOLDER / f"{name}.npz", dump(network, runs[0]), runs)


def write_shared_weights(runs):
    """Tracing stores no SharedDeviceTensor, and so no holder of them, but older releases did."""
    graph = G.Graph()
    x = graph.make_h2d(dtype=np.float32, device="xpux", shape=runs[0]["x"].shape, name="x")
    scale, shift = (graph.make_const(weight(3, 4)._dev_tensor()) for _ in range(2))
    (product,) = G.apply_normal_varnode(builtin.Elemwise(mode="MUL"), x, scale)
    (y,) = G.apply_normal_varnode(builtin.Elemwise(mode="MAX"), product, shift)
    for variant, outputs in {"traced": [y], "optimized": G.optimize_for_inference([y])[0]}.items():
        models = {name: G.dump_graph(outputs, **choice)[0] for name, choice in CONTAINERS.items()}
        save(f"weights.{variant}", models, runs)


def record_shared(name, *runs):
    record(FOLDER / f"shared.{name}.npz", (SHARED / f"{name}.mge").read_bytes(), runs)


def main():
    images = [{"x": normal(1, 3, 8, 8)}, {"x": normal(3, 3, 6, 9)}]
    network = Network()
    write("network.traced", network, images, **AS_TRACED)
    write("network.optimized", network, images)
    write("network.fused", network, images, **FUSED)
    write("network.fused_z", network, images, **FUSED, enable_fuse_conv_bias_with_z=True)
    write_wrapped("network.asserting", network, images)
    write_wrapped("network.wrapped", network, images, no_assert=True)
    write_shared_weights([{"x": normal(batch, 3, 4)} for batch in (2, 3)])
    if SHARED.is_dir():
        record_shared("xornet_v1_old_magic", *[{"data": normal(batch, 2)} for batch in (12, 1, 3)])
        record_shared("conv_backward_filter", *[{"arg_0": normal(n, 1, 32, 32)} for n in (8, 1, 3)])

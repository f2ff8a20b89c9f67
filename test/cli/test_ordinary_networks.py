"""Small networks of the usual kinds, in the operators that PyTorch exports for them."""

import math
import re

import numpy as np
import pytest
import relite

SAME = "pads = [1, 1, 1, 1]"
HALVE = "kernel_shape = [2, 2], strides = [2, 2]"
DOUBLE = f"strides = [2, 2], {SAME}"


def batch_norm(x, channels):
    return f"BatchNormalization({x}, w[{channels}], w[{channels}], w[{channels}], p[{channels}])"


# The input's shape and the nodes from x to y. w[...] is a weight of that shape, p[...] a positive
# one, and i[...] and f[...] are lists of integers and floats.
NETWORKS = {
    "u_net": (
        [1, 3, 64, 64],
        f"""a = Conv<{SAME}>(x, w[24, 3, 3, 3]) b = MaxPool<{HALVE}>(a)
        c = Conv<{SAME}>(b, w[48, 24, 3, 3])
        d = ConvTranspose<strides = [2, 2]>(c, w[48, 24, 2, 2], w[24])
        e = Resize<mode = "nearest">(b, "", f[1, 1, 2, 2]) g = Concat<axis = 1>(a, d, e)
        h = Conv(g, w[2, 72, 1, 1]) y = Sigmoid(h)""",
    ),
    "generator": (
        [1, 3, 48, 48],
        f"""a = Pad<mode = "reflect">(x, i[0, 0, 2, 2, 0, 0, 2, 2]) b = Conv(a, w[32, 3, 5, 5])
        c = InstanceNormalization(b, w[32], w[32]) d = PRelu(c, w[32, 1, 1])
        e = Reshape(d, i[0, 4, -1]) g = InstanceNormalization(e, p[4], w[4]) shape = Shape(d)
        h = Reshape(g, shape) j = Mul(h, w[32, 1, 1]) k = Add(j, w[32, 1, 1]) l = Elu(k)
        m = ConvTranspose<{DOUBLE}, group = 2>(l, w[32, 8, 4, 4]) n = {batch_norm("m", 16)}
        o = Relu(n) q = ConvTranspose<{DOUBLE}, group = 16>(o, w[16, 1, 4, 4]) y = Tanh(q)""",
    ),
    "dense_net": (
        [1, 3, 64, 64],
        f"""a = Conv<strides = [2, 2]>(x, w[32, 3, 5, 5]) b = Relu(a) c = LRN<size = 5>(b)
        d = {batch_norm("c", 32)} e = Relu(d) g = Conv<{SAME}>(e, w[16, 32, 3, 3])
        h = Concat<axis = 1>(c, g) j = {batch_norm("h", 48)} k = AveragePool<{HALVE}>(j)
        y = MaxPool<kernel_shape = [9, 9], pads = [4, 4, 4, 4]>(k)""",
    ),
    "super_resolution": (
        [1, 3, 40, 40],
        f"""a = Conv<{SAME}>(x, w[64, 3, 3, 3]) b = DepthToSpace<blocksize = 2, mode = "CRD">(a)
        c = Conv<{SAME}>(b, w[3, 16, 3, 3]) d = Resize<mode = "cubic">(x, "", f[1, 1, 2, 2])
        y = Add(c, d)""",
    ),
    "segmentation": (
        [1, 3, 64, 64],
        """a = Conv<strides = [4, 4]>(x, w[32, 3, 4, 4]) b = GlobalAveragePool(a)
        c = Tile(b, i[1, 1, 16, 16]) d = Concat<axis = 1>(a, c) e = Conv(d, w[21, 64, 1, 1])
        g = Resize<mode = "linear", coordinate_transformation_mode = "align_corners">(
            e, "", "", i[1, 21, 64, 64])
        h = ArgMax<axis = 1>(g) j = Cast<to = 1>(h) k = Softmax<axis = 1>(g) y = Add(j, k)""",
    ),
    "detection_head": (
        [1, 3, 32, 32],
        """a = Conv<strides = [2, 2]>(x, w[20, 3, 2, 2]) b = GridSample(a, w[1, 12, 12, 2])
        c = Reshape(b, i[1, 20, 144]) d = ReduceMax<axes = [1]>(c) e, g = TopK(d, i[10])
        h = Tile(g, i[1, 20, 1]) y = GatherElements<axis = 2>(c, h)""",
    ),
    "vocoder": (
        [1, 20, 100],
        """a = Pad(x, i[0, 0, 6, 0, 0, 0]) b = Conv(a, w[48, 20, 7]) c = LeakyRelu(b)
        d = ConvTranspose<strides = [8], pads = [4, 4]>(c, w[48, 24, 16]) e = Sin(d) g = Add(d, e)
        h = Softplus(g) j = Pow(h, f[1.5]) k = Resize<mode = "linear">(j, "", f[1, 1, 2])
        l = MaxPool<kernel_shape = [4], strides = [4]>(k) m = Log(l) y = CumSum(m, i[2])""",
    ),
    "video": (
        [1, 3, 6, 20, 20],
        """a = Conv<pads = [1, 1, 1, 1, 1, 1]>(x, w[24, 3, 3, 3, 3]) b = Relu(a)
        c = MaxPool<kernel_shape = [2, 2, 2], strides = [2, 2, 2]>(b)
        d = ConvTranspose<strides = [2, 2, 2]>(c, w[24, 8, 2, 2, 2])
        y = Resize<mode = "linear">(d, "", f[1, 1, 2, 2, 2])""",
    ),
}


@pytest.fixture(params=NETWORKS)
def network(request, onnx_file, rng):
    """A model's path and an input for it."""
    shape, nodes = NETWORKS[request.param]
    weights = {}

    def add_weight(match):
        kind, numbers = match[1], np.array(match[2].split(","), np.float32)
        extents = numbers.astype(np.int64)
        if kind == "w":
            numbers = rng.normal(size=extents) / math.sqrt(extents[1:].prod())
        elif kind == "p":
            numbers = rng.uniform(0.5, 2, extents)
        name = f"weight{len(weights)}"
        weights[name] = extents if kind == "i" else numbers.astype(np.float32)
        return name

    nodes = re.sub(r"\b([wpif])\[(.*?)\]", add_weight, nodes)
    path = onnx_file(f"(float{shape} x) => (float[] y) {{ {nodes} }}", **weights)
    return path, {"x": rng.normal(size=shape).astype(np.float32)}


def test_no_step_is_naive(network, cli):
    profile = cli.succeeds("bench", network[0], "--runs", 1, "--profile")
    assert "Conv" in profile
    assert "naive" not in profile


def test_matches_onnxruntime(network, assert_matches_onnxruntime):
    path, inputs = network
    assert_matches_onnxruntime(relite.Model(path).run(inputs)["y"], path, inputs)


def test_every_run_and_thread_count_gives_the_same_bits(network):
    path, inputs = network
    models = [relite.Model(path, threads=threads) for threads in (1, 2, 3, 8)]
    assert len({model.run(inputs)["y"].tobytes() for model in models for _ in range(2)}) == 1

"""Matrix products, convolutions and pooling, with their gradients."""

import megengine.functional as F
from dumping import AS_TRACED, FUSED, call, normal, weight, write
from megengine.autodiff import GradManager
from megengine.core.ops import builtin


def products(x):
    rows = x.reshape(-1, 4)
    small = (rows * 20).astype("int8")
    return {
        "plain": F.matmul(rows, weight(4, 5)),
        "transposed_b": F.matmul(rows, weight(5, 4), transpose_b=True),
        "transposed_a": F.matmul(rows, rows, transpose_a=True),
        "batched": F.matmul(x, x, transpose_b=True),
        "batched_a": F.matmul(x, F.exp(x), transpose_a=True),
        "dot": F.dot(rows[0], rows[1]),
        "int8": call(builtin.MatrixMul(transposeB=True, dimA=2, dimB=2), small, small),
    }


def windows(x):
    volume = x.reshape(-1, 2, 2, 7, 6)
    return {
        "conv": F.conv2d(x, weight(3, 4, 3, 2), stride=(2, 1), padding=(1, 2), dilation=(1, 2)),
        "grouped": F.conv2d(x, weight(2, 3, 2, 3, 3), weight(1, 6, 1, 1), groups=2),
        "depthwise": F.conv2d(x, weight(4, 1, 1, 3, 3), stride=2, padding=1, groups=4),
        "flipped": call(builtin.Convolution(mode="CONVOLUTION"), x, weight(2, 4, 3, 2)),
        "conv3d": F.conv3d(volume, weight(2, 2, 2, 3, 3), stride=(1, 2, 3), padding=(1, 0, 1)),
        "max": F.max_pool2d(x, (3, 2), (2, 1), (1, 0)),
        "max_default": F.max_pool2d(x, 2),
        "mean": F.avg_pool2d(x, 3, 2, 1, mode="average"),
        "mean_inside": F.avg_pool2d(x, 3, 2, 1),
        "adaptive_mean": F.adaptive_avg_pool2d(x, (3, 4)),
        "adaptive_max": F.adaptive_max_pool2d(x, 2),
    }


def filter_gradients(x):
    filters = {"dense": weight(3, 4, 3, 2), "grouped": weight(2, 1, 2, 2, 3)}
    with GradManager().attach(filters.values()) as manager:
        dense = F.conv2d(x, filters["dense"], stride=(2, 1), padding=(1, 0))
        grouped = F.conv2d(x, filters["grouped"], groups=2)
        manager.backward([dense, grouped], [F.sin(dense.detach()), F.sin(grouped.detach())])
    return {name: value.grad for name, value in filters.items()}


def transposed(x):
    volume = x.reshape(-1, 2, 2, 7, 6)
    flipped = builtin.ConvolutionBackwardData(mode="CONVOLUTION", stride_h=2)
    return {
        "plain": F.conv_transpose2d(x, weight(4, 3, 3, 2), weight(1, 3, 1, 1), (2, 1), (1, 0)),
        "dilated": F.conv_transpose2d(x, weight(4, 1, 2, 3), stride=2, dilation=(3, 2)),
        "grouped": F.conv_transpose2d(x, weight(2, 2, 3, 2, 2), groups=2),
        "padded": F.conv_transpose2d(
            x, weight(4, 1, 3, 3), None, (2, 3), (1, 0), output_padding=(1, 2), dilation=(1, 1)
        ),
        "flipped": call(flipped, weight(4, 1, 3, 2), x),
        "volume": F.conv_transpose3d(volume, weight(2, 1, 2, 3, 2), stride=(2, 1, 1), padding=1),
    }


def pooling_gradients(x):
    pools = {
        "max": lambda tied: F.max_pool2d(tied, (3, 2), (2, 1), (1, 0)),
        "mean": lambda tied: F.avg_pool2d(tied, 3, 2, 1, mode="average"),
        "mean_inside": lambda tied: F.avg_pool2d(tied, 3, 2, 1),
    }
    gradients = {}
    for name, pool in pools.items():
        tied = F.floor(x)
        with GradManager().attach([tied]) as manager:
            y = pool(tied)
            manager.backward(y, F.cos(y.detach()))
        gradients[name] = tied.grad
    return gradients


def integer_pooling(x):
    signed = F.floor(F.sin(x) * 127).astype("int8")
    return {
        "mean": F.avg_pool2d(signed, (3, 2), 2, 1, mode="average"),
        "mean_inside": F.avg_pool2d(signed, (3, 2), 2, 1),
    }


def main():
    cubes = [{"x": normal(batch, 3, 4)} for batch in (2, 3)]
    maps = [{"x": normal(batch, 4, 7, 6)} for batch in (1, 2)]
    write("products.traced", products, cubes, **AS_TRACED)
    write("windows.fused", windows, maps, **FUSED)
    write("gradients.traced", filter_gradients, maps, **AS_TRACED)
    for function in (windows, transposed, pooling_gradients, integer_pooling):
        write(f"{function.__name__}.traced", function, maps, **AS_TRACED)

"""Which kernels MegEngine's dump options end up on. test/formats checks what they compute."""

import re
from collections import Counter
from pathlib import Path

import pytest

FIXTURES = Path(__file__).resolve().parents[1] / "formats/mge"


def kernels(cli, stem):
    """How many steps each operator and algorithm has."""
    profile = cli.succeeds("bench", FIXTURES / f"{stem}_v2.mge", "--runs", 1, "--profile")
    rows = re.findall(r"^ *(\d+) .* (\S+) +(\S+)$", profile.split("Algorithms\n")[1], re.MULTILINE)
    return Counter(
        {(op, name): int(steps) for steps, op, name in rows if name not in ("view", "total")}
    )


@pytest.mark.parametrize(
    ("plain", "layout"),
    [
        *(("floats.fused", name) for name in ("nchw44", "nchw44_dot", "nchw88")),
        *(("integers.traced", name) for name in ("nchw44", "nchw44_dot")),
        *(("integers.fused_z", name) for name in ("nchw4", "nchw32", "chwn4")),
    ],
)
def test_a_blocked_dump_adds_no_kernels(cli, plain, layout):
    added = kernels(cli, f"{plain.split('.')[0]}.{layout}") - kernels(cli, plain)
    # The GPU layouts give the input image a fourth channel.
    assert added <= Counter([("Pad", "blocked_copy")] * plain.endswith("fused_z"))


@pytest.mark.parametrize(("stem", "layers"), [("resnet18.int8", 20), ("mobilenet_v2.int8", 52)])
def test_int8_networks_run_on_the_int8_kernels(cli, stem, layers):
    found = kernels(cli, stem)
    assert found["QuantizedConv", "implicit_gemm"] + found["QuantizedConv", "depthwise"] == layers
    assert not [kernel for kernel in found if "naive" in kernel[1]]


@pytest.mark.parametrize("stem", ["half.io16xc32", "half.ioc16", "half_segmenter.io16xc32"])
def test_float16_layers_run_on_vectorized_kernels(cli, stem):
    assert not [kernel for kernel in kernels(cli, stem) if "naive" in kernel[1]]

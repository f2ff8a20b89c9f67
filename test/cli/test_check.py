import re

import numpy as np
import pytest
import relite


def test_passes_and_compares_intermediate_values(cli, classifier):
    text = cli.succeeds("check", classifier, "--shape", "2,3,9,9")
    assert int(re.match(r"OK: all (\d+) comparisons", text)[1]) >= 4


def test_passes_on_a_megengine_model(cli, digits):
    assert cli.succeeds("check", digits / "digits.mge", "-i", digits / "sample.png").startswith(
        "OK"
    )


def test_equal_nans_and_infinities_pass(cli, onnx_file, npy_file):
    model = onnx_file("(float[3] x) => (float[3] y) { y = Log(x) }")
    assert cli.succeeds("check", model, "-i", npy_file(np.float32([-1, 0, 2]))).startswith("OK")


def test_names_the_first_node_that_differs(cli, ill_conditioned):
    error = cli.fails("check", ill_conditioned)
    assert 'node "lowered" (BatchNorm, computed by Conv' in error and "first to differ" in error
    assert cli.succeeds("check", ill_conditioned, "--tolerance", 10).startswith("OK")


def test_random_inputs_follow_the_seed(cli, ill_conditioned):
    first, again, other = (cli.fails("check", ill_conditioned, "--seed", n) for n in (1, 1, 2))
    assert first == again != other


def quantizing(onnx_file, large):
    """Folding cancels `large`, which the reference adds and takes away before it quantizes."""
    return onnx_file(
        """(float[1, 1, 200, 200] x) => (float[1, 1, 200, 200] y) {
            raised = Conv(x, filter, large)
            lowered = BatchNormalization(raised, one, zero, large, one)
            codes = QuantizeLinear(lowered, step)
            y = DequantizeLinear(codes, step)
        }""",
        filter=np.ones((1, 1, 1, 1), np.float32),
        large=np.float32([large]),
        one=np.float32([1]),
        zero=np.float32([0]),
        step=np.float32(0.01),
    )


def test_accepts_codes_that_round_the_other_way(cli, onnx_file, npy_file, rng):
    model, x = quantizing(onnx_file, 300), rng.random((1, 1, 200, 200), np.float32)
    optimized, reference = (relite.Model(model, reference=r).run({"x": x}) for r in (False, True))
    assert (optimized["y"] != reference["y"]).any()
    assert cli.succeeds("check", model, "-i", npy_file(x)).startswith("OK")


@pytest.mark.parametrize("large", [3e4, 1e6], ids=["too many", "too far"])
def test_names_codes_that_differ_by_more_than_rounding(cli, onnx_file, npy_file, rng, large):
    x = npy_file(rng.random((1, 1, 200, 200), np.float32))
    message = cli.fails("check", quantizing(onnx_file, large), "-i", x, "--tolerance", 0.5)
    assert "(Quantize, computed by" in message

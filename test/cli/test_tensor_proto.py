"""ONNX's .pb tensors, as the onnx package writes and reads them."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

INTEGERS = [f"{sign}int{bits}" for sign in ["", "u"] for bits in [8, 16, 32, 64]]


@pytest.fixture
def pb_file(tmp_path):
    def write(message, name="x.pb"):
        (tmp_path / name).write_bytes(message.SerializeToString())
        return tmp_path / name

    return write


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize("name", [*INTEGERS, "bool", "float16", "bfloat16", "float", "double"])
def test_reads_every_type(received, pb_file, name, raw):
    number = getattr(TensorProto, name.upper())
    dtype = helper.tensor_dtype_to_np_dtype(number)
    extremes = [np.iinfo(dtype).min, np.iinfo(dtype).max] if name in INTEGERS else [-1.5, np.inf]
    x = np.array([[0, 1, 100], [2, *extremes]], dtype)
    path = pb_file(helper.make_tensor("x", number, x.shape, x.tobytes() if raw else x, raw))
    assert onnx.load_tensor(path).HasField("raw_data") == raw
    expected = x.astype(np.float32) if name == "bfloat16" else x
    np.testing.assert_array_equal(received(f"{name}[2, 3]", path), expected, strict=True)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_scalars_and_empty_tensors(received, pb_file, shape):
    x = np.full(shape, 2, np.float32)
    np.testing.assert_array_equal(
        received("float[]", pb_file(numpy_helper.from_array(x))), x, strict=True
    )


def test_a_tensor_goes_to_the_input_of_its_name(cli, onnx_file, pb_file):
    model = onnx_file("(float[1] a, float[1] b) => (float[1] y) { y = Sub(a, b) }")
    a, b, unnamed = (
        pb_file(numpy_helper.from_array(np.float32([value]), name), f"input_{value}.pb")
        for value, name in [(5, "a"), (2, "b"), (0, "")]
    )
    assert ": 3\n" in cli.succeeds("run", model, "-i", b, "-i", a)
    assert ": -3\n" in cli.succeeds("run", model, "-i", f"a={b}", "-i", f"b={a}")
    assert "needs NAME=" in cli.fails("run", model, "-i", unnamed, status=2)


def floats(**fields):
    return TensorProto(data_type=TensorProto.FLOAT, **fields)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (floats(dims=[3], float_data=[1, 2]), "takes 12 bytes, but there are 8"),
        (floats(dims=[1], raw_data=bytes(5)), "there are 5"),
        (floats(dims=[-1]), "extent -1"),
        (floats(dims=[2**62, 4]), "too large"),
        (floats(dims=[1], data_location=TensorProto.EXTERNAL), "another file"),
        (numpy_helper.from_array(np.array(["text"], object)), "element type 8"),
        (numpy_helper.from_list([np.float32([1])]), "sequence"),
    ],
)
def test_rejects_what_it_cannot_use(cli, identity, pb_file, message, cause):
    assert cause in cli.fails("run", identity("float[]"), "-i", pb_file(message))


def test_rejects_a_cut_file(cli, identity, pb_file):
    path = pb_file(numpy_helper.from_array(np.ones(9, np.float32)))
    path.write_bytes(path.read_bytes()[:-1])
    assert "whole ONNX tensor" in cli.fails("run", identity("float[]"), "-i", path)

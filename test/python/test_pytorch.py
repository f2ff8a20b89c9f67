"""PyTorch's own tensors. `./dev check-python` runs these, as PyTorch is a large download."""

import numpy as np
import pytest
import relite

torch = pytest.importorskip("torch")

X = torch.linspace(-1, 1, 24).reshape(1, 2, 3, 4)


@pytest.fixture
def negate(onnx_file):
    model = relite.Model(onnx_file("(float[] x) => (float[] y) { y = Neg(x) }"))
    return lambda x, y=None: model.run({"x": x}, out=None if y is None else {"y": y})["y"]


LAYOUTS = {
    "row_major": X,
    "channels_last": X.to(memory_format=torch.channels_last),
    "sliced": X[..., 1:, ::2],
    "expanded": X.expand(3, 2, 3, 4),
    "scalar": X[0, 1, 2, 3],
    "empty": X[:0],
    "negated_view": torch.complex(X, X).conj().imag,
    "unaligned": torch.frombuffer(bytearray(b"\0" + X.numpy().tobytes()), dtype=X.dtype, offset=1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_takes_any_layout_and_gives_what_pytorch_shares(negate, layout):
    x = LAYOUTS[layout]
    y = negate(x)
    shared = torch.from_dlpack(y)
    assert torch.equal(shared, -x)
    assert y.size == 0 or shared.data_ptr() == y.ctypes.data


@pytest.mark.parametrize("name", ["bool", "uint8", "int64", "float16", "bfloat16", "float64"])
def test_reads_and_fills_each_dtype(onnx_file, name):
    kind = {"float64": "double"}.get(name, name)
    model = relite.Model(onnx_file(f"({kind}[2, 2] x) => ({kind}[2, 2] y) {{ y = Transpose(x) }}"))
    x = torch.tensor([[0, 1], [0, 7]]).to(getattr(torch, name))
    y = torch.zeros_like(x)
    assert model.run({"x": x}, out={"y": y})["y"] is y
    assert torch.equal(y, x.T)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (torch.nn.Parameter(X), None, "input 'x'.*detach"),
        (X.to_sparse(), None, "input 'x'.*strided"),
        (X.to("meta"), None, "input 'x'.*meta"),
        (X.to(torch.complex64), None, "input 'x'.*real numbers"),
        (X.double(), None, "expected float32.*got float64"),
        (X, X, "overlaps"),
        (X.numpy(), X, "overlaps"),
        (X, torch.zeros(4).expand(X.shape), "overlap"),
        (X, LAYOUTS["negated_view"], "output 'y'.*negated"),
    ],
)
def test_what_cannot_work_says_why(negate, x, y, message):
    with pytest.raises(relite.Error, match=message):
        negate(x, y)
    np.testing.assert_array_equal(negate(X), -X.numpy())

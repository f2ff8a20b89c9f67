"""Other people's models in ../shared/models/onnx, against stored outputs or ONNX Runtime's."""

import numpy as np
import onnx
import onnxruntime
import pytest
import relite
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from test.folders import SHARED

MODELS = SHARED / "models/onnx"
STORED = ["mnist_8", "nnsplit_bilstm"]

pytestmark = pytest.mark.skipif(not MODELS.is_dir(), reason="../shared is absent")
both_paths = pytest.mark.parametrize("reference", [True, False], ids=["reference", "optimized"])


def model_file(name):
    (path,) = (MODELS / name).glob("*.onnx")
    return path


def assert_close(outputs, expected):
    for (name, actual), wanted in zip(outputs.items(), expected, strict=True):
        atol = 1e-4 * np.abs(wanted).max()
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=atol, strict=True, err_msg=name)


def stored_cases(folder, model):
    """Inputs by name and outputs in order, from an .npz file or from the model zoo's folders."""
    for archive in map(np.load, folder.glob("*.npz")):
        inputs = {port.name: archive[port.name] for port in model.inputs}
        yield inputs, [archive[name] for name in archive if name not in inputs]

    def read(case, kind, index):
        return onnx.numpy_helper.to_array(onnx.load_tensor(case / f"{kind}_{index}.pb"))

    for case in sorted(folder.glob("test_data_set_*")):
        inputs = {port.name: read(case, "input", i) for i, port in enumerate(model.inputs)}
        yield inputs, [read(case, "output", i) for i in range(len(model.outputs))]


def photograph(height, width):
    image = Image.open(SHARED / "images/chelsea.png").convert("RGB").resize((width, height))
    return np.asarray(image, np.float32).transpose(2, 0, 1)[None].copy()


SINGLE_INPUTS = {
    "mnist_external_data": lambda rng: rng.random((1, 1, 28, 28), np.float32),
    "ppocr_cls": lambda rng: rng.standard_normal((2, 3, 48, 192), np.float32),
    "yolox_nano": lambda rng: photograph(416, 416),
}


def test_every_model_has_a_test():
    tested = {*STORED, *SINGLE_INPUTS, "shufflenet_v2_int8", "silero_vad"}
    assert {folder.name for folder in MODELS.iterdir()} == tested


@both_paths
@pytest.mark.parametrize("name", STORED)
def test_matches_stored_outputs(name, reference):
    model = relite.Model(model_file(name), reference=reference)
    cases = list(stored_cases(MODELS / name, model))
    assert cases
    for inputs, expected in cases:
        assert_close(model.run(inputs), expected)


@both_paths
@pytest.mark.parametrize("name", SINGLE_INPUTS)
def test_matches_onnxruntime(name, reference, rng):
    model = relite.Model(model_file(name), reference=reference)
    (port,) = model.inputs
    inputs = {port.name: SINGLE_INPUTS[name](rng)}
    expected = onnxruntime.InferenceSession(model_file(name)).run(None, inputs)
    assert_close(model.run(inputs), expected)


@pytest.mark.parametrize("name", SINGLE_INPUTS)
def test_every_run_and_thread_count_gives_the_same_bits(name, rng):
    models = [relite.Model(model_file(name), threads=threads) for threads in (1, 2, 5)]
    inputs = {models[0].inputs[0].name: SINGLE_INPUTS[name](rng)}
    runs = [model.run(inputs).values() for model in models for _ in range(2)]
    assert len({b"".join(output.tobytes() for output in run) for run in runs}) == 1


def integer_products(pair_type):
    """ShuffleNet's QLinearConv and QLinearMatMul in NumPy, for weights with a zero point of 0.

    The sum of each two neighbouring products saturates at the limits of `pair_type`.
    """
    limits = np.iinfo(pair_type)

    def requantize(sums, scale, zero):
        return np.clip(np.rint(sums.astype(np.float32) * scale) + zero, 0, 255).astype(np.uint8)

    def product(x, w):
        pairs = (x[:, k : k + 2].astype(np.int32) @ w[k : k + 2] for k in range(0, len(w), 2))
        return sum(pair.clip(limits.min, limits.max) for pair in pairs)

    def matmul(x, x_scale, x_zero, w, w_scale, _, y_scale, y_zero):
        sums = product(x, w) - int(x_zero) * w.sum(axis=0)
        return requantize(sums, x_scale * w_scale / y_scale, y_zero)

    def conv(
        x, x_scale, x_zero, w, w_scale, _, y_scale, y_zero, bias, *, strides, pads, group, **rest
    ):
        padded = np.pad(x[0], [(0, 0), pads[::2], pads[1::2]], constant_values=x_zero)
        windows = sliding_window_view(padded, w.shape[2:], (1, 2))[:, :: strides[0], :: strides[1]]
        if group == (1,):
            taps = w.transpose(2, 3, 1, 0).reshape(-1, len(w))
            sums = product(windows.transpose(1, 2, 3, 4, 0).reshape(-1, len(taps)), taps)
        else:  # Depthwise kernels widen before they add.
            sums = np.einsum("cyxij,cij->yxc", windows, w[:, 0], dtype=np.int32)
        sums = sums.reshape(*windows.shape[1:3], -1) + bias - int(x_zero) * w.sum(axis=(1, 2, 3))
        return requantize(sums, x_scale * w_scale / y_scale, y_zero).transpose(2, 0, 1)[None]

    def conv_type(x, _scale, _zero, w, *others, strides, **rest):
        sides = (side and -(-side // stride) for side, stride in zip(x.shape[2:], strides))
        return relite.TensorType(x.dtype, (1, w.shape[0], *sides))

    def matmul_type(x, _scale, _zero, w, *others):
        return relite.TensorType(x.dtype, (1, w.shape[1]))

    return {
        "QLinearConv": relite.CustomOp(conv, conv_type),
        "QLinearMatMul": relite.CustomOp(matmul, matmul_type),
    }


def test_int8_shufflenet_is_exact_where_its_stored_output_overflowed():
    """The stored output is that of x86's vpmaddubsw, which adds pairs of products in 16 bits.

    The same NumPy code gives its every bit with that overflow, and Relite's without.
    """
    path = model_file("shufflenet_v2_int8")
    ((inputs, (stored,)),) = stored_cases(path.parent, relite.Model(path))

    def run(**options):
        return relite.Model(path, **options).run(inputs)["output"]

    np.testing.assert_array_equal(run(custom_ops=integer_products(np.int16)), stored, strict=True)
    exact = run(custom_ops=integer_products(np.int32))
    np.testing.assert_array_equal(run(), exact, strict=True)
    np.testing.assert_array_equal(run(reference=True), exact, strict=True)
    assert exact.argmax() == stored.argmax()


@both_paths
@pytest.mark.parametrize("batch", [1, 3])
def test_voice_detection_carries_its_state(batch, reference, rng):
    model = relite.Model(model_file("silero_vad"), reference=reference)
    session = onnxruntime.InferenceSession(model_file("silero_vad"))
    rate, chunk, chunks = 16_000, 576, 8
    time = np.arange(chunk * chunks) / rate
    voice = sum(np.sin(2 * np.pi * k * (120 + 200 * time) * time) / k for k in range(1, 20))
    audio = (0.1 * voice + 0.01 * rng.standard_normal((batch, time.size))).astype(np.float32)

    state = expected_state = np.zeros((2, batch, 128), np.float32)
    for samples in np.split(audio, chunks, axis=1):
        inputs = {"input": samples.copy(), "sr": np.array(rate)}
        outputs = model.run({**inputs, "state": state})
        expected = session.run(None, {**inputs, "state": expected_state})
        assert_close(outputs, expected)
        state, expected_state = outputs["stateN"], expected[1]

import gc
import re
import tracemalloc

import numpy as np
import pytest
import relite


@pytest.fixture
def two_outputs(onnx_file):
    return onnx_file(
        """(float[N, M] a, float[N, M] b) => (float[N, M] total, float[N, M] difference) {
            negated = Neg(b)
            difference = Add(a, negated)
            total = Add(a, b)
        }"""
    )


@pytest.mark.parametrize("options", [{}, {"threads": 1}, {"threads": 3}, {"reference": True}])
def test_matches_onnxruntime_as_shapes_change(classifier, rng, assert_matches_onnxruntime, options):
    model = relite.Model(classifier, **options)
    for shape in [(1, 3, 8, 8), (3, 3, 17, 5), (1, 3, 8, 8)]:
        inputs = {"x": rng.standard_normal(shape, np.float32)}
        assert_matches_onnxruntime(model.run(inputs)["scores"], classifier, inputs)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_loads_from_memory(classifier, rng, assert_matches_onnxruntime, kind):
    inputs = {"x": rng.standard_normal((1, 3, 4, 4), np.float32)}
    model = relite.Model(kind(classifier.read_bytes()))
    assert_matches_onnxruntime(model.run(inputs)["scores"], classifier, inputs)


def test_declares_inputs_and_outputs(classifier, tmp_path):
    model = relite.Model(str(classifier.rename(tmp_path / "modèle 1.onnx")))
    assert model.inputs == (relite.TensorSpec("x", (None, 3, None, None), np.dtype("float32")),)
    assert model.outputs == (relite.TensorSpec("scores", (None, 4), np.dtype("float32")),)
    assert repr(model) == "<relite.Model ('x': float32[?, 3, ?, ?]) -> ('scores': float32[?, 4])>"


def test_a_free_rank_has_no_shape(onnx_file, assert_same):
    model = relite.Model(onnx_file("(float[] x) => (float[] y) { y = Neg(x) }"))
    assert model.inputs[0].shape is None
    for x in [np.float32(2), np.ones((2, 1, 3), np.float32), np.ones((0, 3), np.float32)]:
        assert_same(model.run({"x": x})["y"], -x)


def test_outputs_follow_the_model_or_the_selection(two_outputs):
    model = relite.Model(two_outputs)
    inputs = {"b": np.float32([[1, 2]]), "a": np.float32([[5, 7]])}

    def run(*selection):
        return [(name, y.tolist()) for name, y in model.run(inputs, *selection).items()]

    everything = [("total", [[6, 9]]), ("difference", [[4, 5]])]
    assert run() == everything
    assert run(["negated", "total", "negated"]) == [("negated", [[-1, -2]]), everything[0]]
    assert run() == everything


def test_selects_a_value_that_fusion_would_remove(classifier, rng):
    inputs = {"x": rng.standard_normal((1, 3, 6, 6), np.float32)}
    values = relite.Model(classifier).run(inputs, outputs=["conv", "features"])
    assert values["conv"].min() < 0
    np.testing.assert_array_equal(values["features"], np.maximum(values["conv"], 0))


@pytest.mark.parametrize("operator", ["Identity", "Abs"])
def test_outputs_belong_to_the_caller(onnx_file, operator):
    model = relite.Model(onnx_file(f"(float[3] x) => (float[3] y) {{ y = {operator}(x) }}"))
    x = np.float32([1, 2, 3])
    first = model.run({"x": x})["y"]
    x *= 10
    second = model.run({"x": x})["y"]
    del model
    gc.collect()
    second += 1
    assert (first.tolist(), second.tolist(), x.tolist()) == ([1, 2, 3], [11, 21, 31], [10, 20, 30])


def unaligned(array):
    moved = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    assert not moved.flags.aligned
    return moved


def in_record(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("tag", "u1")])
    records["value"] = array
    return records["value"]


IN_PLACE = {
    "row_major": lambda x: x,
    "column_major": np.asfortranarray,
    "channels_last": lambda x: x.transpose(0, 2, 3, 1).copy().transpose(0, 3, 1, 2),
    "reversed": lambda x: x[::-1, ::-1, :, ::-1],
    "sliced": lambda x: x[:, :, 1::2, 3:],
    "broadcast": lambda x: np.broadcast_to(x[:, :1], x.shape),
}
COPIED = {"swapped": lambda x: x.astype(">f4"), "unaligned": unaligned, "in_record": in_record}


@pytest.mark.parametrize(
    "arrange", [*IN_PLACE.values(), *COPIED.values()], ids=[*IN_PLACE, *COPIED]
)
def test_takes_any_memory_layout(classifier, rng, assert_matches_onnxruntime, arrange):
    x = arrange(rng.standard_normal((2, 3, 9, 7), np.float32))
    scores = relite.Model(classifier).run({"x": x})["scores"]
    assert_matches_onnxruntime(scores, classifier, {"x": x.astype(np.float32)})


@pytest.mark.parametrize("name", [*IN_PLACE, *COPIED])
def test_copies_an_input_only_if_it_must(classifier, name):
    model = relite.Model(classifier)
    x = {**IN_PLACE, **COPIED}[name](np.ones((2, 3, 128, 128), np.float32))
    tracemalloc.start()
    model.run({"x": x})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak >= x.nbytes) == (name in COPIED)


@pytest.mark.parametrize(
    "dtype",
    [*(np.dtype(code).name for code in "?bhiqBHIQefd"), "bfloat16"],
)
def test_passes_every_dtype(onnx_file, dtype):
    name = {"float32": "float", "float64": "double"}.get(dtype, dtype)
    model = relite.Model(onnx_file(f"({name}[2, 2] x) => ({name}[2, 2] y) {{ y = Transpose(x) }}"))
    x = np.array([[0, 1], [0, 7]]).astype(dtype)
    y = model.run({"x": x})["y"]
    assert model.inputs[0].dtype == y.dtype == x.dtype
    assert y.tobytes() == x.T.tobytes()


def test_inspect_lists_everything_unsupported(onnx_file):
    description = relite.inspect(
        onnx_file(
            """(float[N, 2] x) => (float[N, 2] y) {
                a = example.First(x)
                b = example.First(a)
                c = Relu(b)
                y = example.Second(c)
            }"""
        )
    )
    assert description["inputs"] == [{"name": "x", "dtype": "float32", "shape": [None, 2]}]
    assert description["operators"]["Relu"] == 1
    counts = {entry["name"]: entry["count"] for entry in description["unsupported"]}
    assert counts == {"example::First": 2, "example::Second": 1}


def test_reports_version_and_instruction_set(dist):
    header = (dist / "include" / "relite.h").read_text()
    assert relite.__version__ == ".".join(re.findall(r"#define RELITE_VERSION_\w+ (\d+)", header))
    assert relite.isa() in ("baseline", "avx2", "avx512")

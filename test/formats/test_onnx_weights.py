"""Weights in external files, and sparse ones."""

import os
import tempfile

import numpy as np
import onnx
import pytest
import relite

WEIGHTS = np.float32([1, 2, 3, 4])
ONES = {"x": np.ones(4, np.float32)}


def parse(graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> model {graph}')


def external(name, dtype, shape, **entries):
    tensor = onnx.TensorProto(name=name, data_type=dtype, dims=shape)
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in entries.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def write_model(path, **entries):
    """Adds four external floats to x."""
    model = parse("(float[4] x) => (float[4] y) { y = Add(x, w) }")
    model.graph.initializer.append(external("w", onnx.TensorProto.FLOAT, [4], **entries))
    path.write_bytes(model.SerializeToString())
    return path


@pytest.fixture
def folder(tmp_path):
    """Holds w.bin, and has another beside it."""
    inner = tmp_path / "model"
    (inner / "sub").mkdir(parents=True)
    for place in (tmp_path, inner):
        (place / "w.bin").write_bytes(WEIGHTS.tobytes())
    return inner


def assert_adds_the_weights(path):
    np.testing.assert_array_equal(relite.Model(path).run(ONES)["y"], WEIGHTS + 1)


@pytest.mark.parametrize("one_file", [True, False])
def test_initializers_and_constants_are_read_in_subgraphs_too(tmp_path, one_file):
    model = parse("""(float[4] x, bool p) => (float[4] y) <float[4] a = {0, 0, 0, 0}> {
        t = Add(x, a)
        y = If(p) <then_branch = f() => (float[4] u) <float[4] b = {0, 0, 0, 0}> { u = Mul(t, b) },
                   else_branch = g() => (float[4] v) {
                       c = Constant<value = float[4] {0, 0, 0, 0}>()
                       v = Sub(t, c)
                   }>
    }""")
    first, second = (attribute.g for attribute in model.graph.node[1].attribute)
    tensors = [model.graph.initializer[0], first.initializer[0], second.node[0].attribute[0].t]
    for scale, (name, tensor) in enumerate(zip("abc", tensors), 1):
        tensor.CopyFrom(onnx.numpy_helper.from_array(WEIGHTS * scale, name))
    path = tmp_path / "model.onnx"
    options = {"size_threshold": 0, "convert_attribute": True, "all_tensors_to_one_file": one_file}
    onnx.save(model, path, save_as_external_data=True, **options)
    assert all(tensor.data_location == onnx.TensorProto.EXTERNAL for tensor in tensors)

    loaded = relite.Model(path)
    for p, expected in [(True, (WEIGHTS + 1) * WEIGHTS * 2), (False, 1 - 2 * WEIGHTS)]:
        np.testing.assert_array_equal(loaded.run({**ONES, "p": np.array(p)})["y"], expected)


@pytest.mark.parametrize("location", ["w.bin", "./w.bin", "sub/../w.bin"])
def test_the_location_is_relative_to_the_model(folder, monkeypatch, location):
    assert_adds_the_weights(write_model(folder / "model.onnx", location=location))
    monkeypatch.chdir(folder)
    assert_adds_the_weights("model.onnx")


def test_both_files_may_be_links_as_in_a_hugging_face_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots/main"
    blobs.mkdir()
    snapshot.mkdir(parents=True)
    write_model(blobs / "1a", location="model.onnx_data", offset=3, length=16)
    (blobs / "2b").write_bytes(b"pad" + WEIGHTS.tobytes())
    (snapshot / "model.onnx").symlink_to("../../blobs/1a")
    (snapshot / "model.onnx_data").symlink_to("../../blobs/2b")
    assert_adds_the_weights(snapshot / "model.onnx")


@pytest.fixture
def file_in_memory(tmp_path):
    """Unlike those of a file on disk, its holes take no page cache when they are read."""
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        (tmp_path / "w.bin").symlink_to(file.name)
        yield file


def test_sizes_and_offsets_may_exceed_2_gib(tmp_path, file_in_memory):
    count, offset = 2**29 + 4, 2**32 + 8
    for position, values in [(0, WEIGHTS), (count - 4, WEIGHTS + 1)]:
        os.pwrite(file_in_memory.fileno(), values.tobytes(), offset + 4 * position)
    model = parse("""(int64[1] from, int64[1] to) => (float[] y) { y = Slice(w, from, to) }""")
    weights = external("w", onnx.TensorProto.FLOAT, [count], location="w.bin", offset=offset)
    model.graph.initializer.append(weights)
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    loaded = relite.Model(tmp_path / "model.onnx")
    for start, expected in [(0, WEIGHTS), (count - 4, WEIGHTS + 1)]:
        bounds = {"from": np.array([start]), "to": np.array([start + 4])}
        np.testing.assert_array_equal(loaded.run(bounds)["y"], expected)


@pytest.mark.parametrize(
    ("entries", "code", "cause"),
    [
        ({"location": "{folder}/w.bin"}, "invalid_model", "must be relative"),
        ({"location": "../w.bin"}, "invalid_model", "climbs out"),
        ({"location": "sub/../../w.bin"}, "invalid_model", "climbs out"),
        ({"location": "../model/w.bin"}, "invalid_model", "climbs out"),
        ({"location": "w.bin\0more"}, "invalid_model", "not a file's name"),
        ({}, "invalid_model", "not a file's name"),
        ({"location": "absent.bin"}, "io_error", '"absent.bin".*No such file'),
        ({"location": "sub"}, "io_error", "directory"),
        ({"location": "pipe"}, "io_error", "not a regular file"),
        ({"location": "w.bin", "offset": 1}, "invalid_model", "too short"),
        ({"location": "w.bin", "offset": 2**63 - 1}, "invalid_model", "too short"),
        ({"location": "w.bin", "offset": 2**63}, "invalid_model", "not a number of bytes"),
        ({"location": "w.bin", "offset": -4}, "invalid_model", "not a number of bytes"),
        ({"location": "w.bin", "offset": "0x0"}, "invalid_model", "not a number of bytes"),
        ({"location": "w.bin", "length": 12}, "invalid_model", "takes 16 bytes"),
    ],
)
def test_bad_external_data_is_refused(folder, entries, code, cause):
    os.mkfifo(folder / "pipe")
    entries = {key: str(value).format(folder=folder) for key, value in entries.items()}
    with pytest.raises(relite.Error, match=f'initializer "w".*{cause}') as caught:
        relite.Model(write_model(folder / "model.onnx", **entries))
    assert caught.value.code == code


def test_a_model_in_memory_has_no_external_data(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(relite.Error, match="load it by its path") as caught:
        relite.Model(write_model(folder / "model.onnx", location="w.bin").read_bytes())
    assert caught.value.code == "unsupported"


def sparse_model(indices):
    values = onnx.numpy_helper.from_array(np.float32([5, 7]), "w")
    positions = onnx.numpy_helper.from_array(np.int64(indices))
    sparse = onnx.helper.make_sparse_tensor(values, positions, [2, 4])
    model = parse("(float[4] x) => (float[2, 4] y) { c = Constant() y = Sum(x, w, c) }")
    model.graph.sparse_initializer.append(sparse)
    model.graph.node[0].attribute.append(onnx.helper.make_attribute("sparse_value", sparse))
    return model.SerializeToString()


@pytest.mark.parametrize("indices", [[1, 6], [[0, 1], [1, 2]]])
def test_sparse_tensors_are_made_dense(indices):
    y = relite.Model(sparse_model(indices)).run(ONES)["y"]
    np.testing.assert_array_equal(y, [[1, 11, 1, 1], [1, 1, 15, 1]])


@pytest.mark.parametrize("indices", [[1, 8], [-1, 0], [[0, 4], [1, 2]], [1]])
def test_bad_sparse_indices_are_refused(indices):
    with pytest.raises(relite.Error, match=r"lies outside|do not suit"):
        relite.Model(sparse_model(indices))

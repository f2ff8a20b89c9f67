"""A loaded model keeps its own weights, and only once in memory."""

import ctypes
import os
import pickle
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import onnx
import pytest
import relite

SIZE = 1024
WEIGHT_BYTES = 4 * SIZE * SIZE


@pytest.fixture
def layer(onnx_file, rng):
    """A product whose scale is folded into its weights, and each named value for an input."""
    w = rng.standard_normal((SIZE, SIZE), np.float32)
    scale = rng.standard_normal(SIZE, np.float32)
    graph = "(float[N, K] x) => (float[N, M] y) { product = MatMul(x, w) y = Mul(product, scale) }"
    x = rng.standard_normal((3, SIZE), np.float32)
    return onnx_file(graph, w=w, scale=scale), x, {"product": x @ w, "y": x @ w * scale}


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """An empty folder on a disk, as TMPDIR."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    kind = subprocess.check_output(["stat", "--file-system", "--format=%T", folder], text=True)
    if kind.strip() in ("tmpfs", "ramfs"):
        pytest.skip("the temporary folder is in memory")
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_RDWR))
    except OSError:
        pytest.skip("the temporary folder cannot hold files without a name")
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def mapped_from(folder):
    """The bytes that this process maps from files in the folder, and those that are resident."""
    sizes = {"Size:": 0, "Rss:": 0}
    is_ours = False
    for line in Path("/proc/self/smaps").read_text().splitlines():
        first, second, *_ = [*line.split(), ""]
        if not first.endswith(":"):
            is_ours = str(folder) in line
        elif is_ours and first in sizes:
            sizes[first] += 1024 * int(second)
    return tuple(sizes.values())


def assert_computes(model, x, expected):
    # The product needs the weights as they were before folding.
    for name in ["y", "product"]:
        actual = model.run({"x": x}, outputs=[name])[name]
        np.testing.assert_allclose(actual, expected[name], atol=1e-3)


@pytest.mark.parametrize("folder", [None, "/no/such/folder"])
@pytest.mark.parametrize("damage", ["truncate", "overwrite", "remove"])
def test_the_file_is_not_needed_after_loading(layer, monkeypatch, damage, folder):
    path, x, expected = layer
    if folder:
        monkeypatch.setenv("TMPDIR", folder)
    model = relite.Model(path, threads=2)
    if damage == "remove":
        path.unlink()
    else:
        size = path.stat().st_size
        with path.open("r+b") as file:
            file.write(bytes(size))
            file.truncate(size if damage == "overwrite" else 0)
    assert_computes(model, x, expected)


def test_packed_weights_do_not_stay_resident_twice(layer, scratch):
    path, x, expected = layer
    model = relite.Model(path)
    assert_computes(model, x, expected)
    assert mapped_from(scratch) == (2 * WEIGHT_BYTES, 0)
    assert not list(scratch.iterdir())
    del model
    assert mapped_from(scratch) == (0, 0)


def test_pickling_leaves_no_second_copy_on_either_side(layer, scratch):
    path, x, expected = layer
    tracemalloc.start()
    model = relite.Model(path)
    restored = pickle.loads(pickle.dumps(model))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < WEIGHT_BYTES / 8
    del model
    assert_computes(restored, x, expected)
    assert mapped_from(scratch) == (2 * WEIGHT_BYTES, 0)


def test_a_model_given_as_bytes_never_reaches_a_disk(layer, scratch):
    path, x, expected = layer
    models = [relite.Model(path.read_bytes(), keep_bytes=keep) for keep in (False, True)]
    models.append(pickle.loads(pickle.dumps(models[1])))
    for model in models:
        assert_computes(model, x, expected)
    assert mapped_from(scratch) == (0, 0)


def test_a_model_in_a_memory_file_never_reaches_a_disk(layer, scratch):
    path, x, expected = layer
    with os.fdopen(ctypes.CDLL(None).memfd_create(b"model", 0), "wb") as file:
        file.write(path.read_bytes())
        file.flush()
        model = relite.Model(f"/proc/self/fd/{file.fileno()}")
        restored = pickle.loads(pickle.dumps(model))
    assert_computes(model, x, expected)
    assert_computes(restored, x, expected)
    assert mapped_from(scratch) == (0, 0)


def test_printing_to_closed_streams_does_not_reach_the_weights(layer, scratch):
    script = f"""
import contextlib, os, threading
import numpy as np, relite

def chatter():
    while True:
        with contextlib.suppress(OSError):
            os.write(1, b"progress")

path = {str(layer[0])!r}
x = {{"x": np.ones((1, {SIZE}), np.float32)}}
expected = relite.Model(path, threads=1).run(x)["y"]
os.close(1)
threading.Thread(target=chatter, daemon=True).start()
for _ in range(10):
    assert np.array_equal(relite.Model(path, threads=1).run(x)["y"], expected)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_limit_on_file_sizes_is_respected(layer, scratch):
    script = f"""
import relite, resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
relite.Model({str(layer[0])!r})
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_large_constant_is_whole_each_time_that_its_function_is_expanded(tmp_path, rng):
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["": 17, "local": 1]>
        twice (float[N] x) => (float[N] y) { once = local.Shift(x) y = local.Shift(once) }
        <domain: "local", opset_import: ["": 17]>
        Shift (x) => (y) { offset = Constant<value = float[1] {0}>() y = Add(x, offset) }"""
    )
    offset = rng.standard_normal(2 * SIZE * SIZE, np.float32)
    model.functions[0].node[0].attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(offset))
    onnx.save(model, tmp_path / "twice.onnx")
    y = relite.Model(tmp_path / "twice.onnx").run({"x": np.zeros_like(offset)})["y"]
    np.testing.assert_array_equal(y, 2 * offset)


def field(number, payload):
    """A field of a protocol buffer that has a length."""
    size, length = len(payload), b""
    while size >= 128:
        size, length = size // 128, length + bytes([size % 128 + 128])
    return bytes([8 * number + 2]) + length + bytes([size]) + payload


@pytest.fixture
def sum_with(tmp_path):
    """Writes `y = x + w`, in which the given fields of `w` end the file."""

    def write(fields, before=b""):
        model = onnx.parser.parse_model(
            '<ir_version: 8, opset_import: ["": 17]> m (float[N] x) => (float[N] y) {y = Add(x, w)}'
        )
        w = onnx.TensorProto(name="w", data_type=onnx.TensorProto.FLOAT, dims=[SIZE * SIZE])
        path = tmp_path / "sum.onnx"
        graph = field(5, w.SerializeToString() + fields)  # It is merged into the first.
        path.write_bytes(model.SerializeToString() + before + field(7, graph))
        return path

    return write


@pytest.mark.parametrize("folder", [None, "/no/such/folder"])
@pytest.mark.parametrize("layout", ["last", "replaces another", "typed", "after a group"])
def test_large_weights_are_found_wherever_they_lie(sum_with, rng, monkeypatch, layout, folder):
    if folder:
        monkeypatch.setenv("TMPDIR", folder)
    w = rng.standard_normal(SIZE * SIZE, np.float32)
    raw = field(9, w.tobytes())
    arguments = {
        "last": (raw,),
        "replaces another": (field(9, (-w).tobytes()) + raw,),
        "typed": (field(4, w.tobytes()),),
        "after a group": (raw, bytes([8 * 15 + 3, 8 * 15 + 4])),
    }
    y = relite.Model(sum_with(*arguments[layout])).run({"x": np.zeros_like(w)})["y"]
    np.testing.assert_array_equal(y, w)


def test_large_weights_of_the_wrong_size_are_refused(sum_with):
    with pytest.raises(relite.Error, match=f"takes {WEIGHT_BYTES} bytes, but has"):
        relite.Model(sum_with(field(9, bytes(WEIGHT_BYTES - 4))))


def test_a_file_that_ends_within_large_weights_is_refused(sum_with):
    path = sum_with(field(9, bytes(WEIGHT_BYTES)))
    os.truncate(path, WEIGHT_BYTES // 2)
    with pytest.raises(relite.Error, match="truncated"):
        relite.Model(path)


def test_a_file_may_be_truncated_while_it_is_loaded(sum_with, rng):
    w = rng.standard_normal(SIZE * SIZE, np.float32)
    for delay in np.linspace(0, 0.003, 12):
        path = sum_with(field(9, w.tobytes()))
        damage = threading.Timer(delay, os.truncate, (path, WEIGHT_BYTES // 2))
        damage.start()
        try:
            model = relite.Model(path)
        except relite.Error as error:
            assert "truncated" in str(error) or "shrank" in str(error)
            continue
        finally:
            damage.join()
        np.testing.assert_array_equal(model.run({"x": np.zeros_like(w)})["y"], w)


def test_loading_does_not_hold_the_file_in_memory(onnx_file, scratch):
    w = np.ones(8 * SIZE * SIZE, np.float32)
    script = f"""
import re, relite

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

relite.Model({str(onnx_file("(float[N] x) => (float[N] y) { y = Relu(x) }"))!r})
before = peak()
relite.Model({str(onnx_file("(float[N] x) => (float[N] y) { y = Add(x, w) }", w=w))!r})
assert peak() - before < {w.nbytes // 2}, peak() - before
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("differs_at", [None, (0, 0), (SIZE - 25, SIZE + 9)])
def test_tied_embeddings_are_kept_once(onnx_file, scratch, rng, differs_at):
    table = rng.standard_normal((SIZE + 10, SIZE - 24), np.float32)
    head = table.T.copy()
    if differs_at:
        head[differs_at] += 100
    graph = "(int64[N] ids) => (float[N, V] y) { rows = Gather(table, ids) y = MatMul(rows, head) }"
    model = relite.Model(onnx_file(graph, table=table, head=head))
    copies = 2 if differs_at else 1
    assert mapped_from(scratch)[0] == pytest.approx(copies * table.nbytes, rel=0.01)
    inputs = {"ids": np.array([5, SIZE + 9, 0])}
    np.testing.assert_allclose(model.run(inputs)["y"], table[inputs["ids"]] @ head, atol=1e-2)
    np.testing.assert_array_equal(model.run(inputs, outputs=["head"])["head"], head)

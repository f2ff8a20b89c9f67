"""A loaded model keeps its own weights, and only once in memory."""

import ctypes
import os
import subprocess
import sys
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


def test_a_model_given_as_bytes_never_reaches_a_disk(layer, scratch):
    path, x, expected = layer
    model = relite.Model(path.read_bytes())
    assert_computes(model, x, expected)
    assert mapped_from(scratch) == (0, 0)


def test_a_model_in_a_memory_file_never_reaches_a_disk(layer, scratch):
    path, x, expected = layer
    with os.fdopen(ctypes.CDLL(None).memfd_create(b"model", 0), "wb") as file:
        file.write(path.read_bytes())
        file.flush()
        model = relite.Model(f"/proc/self/fd/{file.fileno()}")
    assert_computes(model, x, expected)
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

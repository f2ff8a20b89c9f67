"""Fixtures for the tests that use dist/, which `./dev build` fills."""

import itertools
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]

# A background job starts with SIGINT ignored, and the children that tests interrupt would inherit
# that. A handler is not inherited.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def dist():
    return Path(os.environ.get("RELITE_TEST_DIST", ROOT / "dist"))


@pytest.fixture(scope="session")
def digits():
    """The folder of the bundled MegEngine example."""
    return ROOT / "examples" / "digits"


@pytest.fixture
def cuda(monkeypatch):
    """Puts the emulated CUDA plug-in in the real one's place, here and in child processes.

    A process keeps the first plug-in that it loads, so only a child may use the real one.
    """
    path = os.environ.get("RELITE_TEST_PLUGIN")
    if not path:
        pytest.skip("RELITE_TEST_PLUGIN does not name the emulated CUDA plug-in")
    monkeypatch.setenv("RELITE_CUDA_PLUGIN", path)
    return path


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def onnx_file(tmp_path):
    """Writes a graph given in ONNX's text syntax, with keyword arguments as its weights."""
    import onnx

    numbers = itertools.count()

    def write(graph, rename=None, **weights):
        header = '<ir_version: 8, opset_import: ["": 17, "example": 1]>'
        model = onnx.parser.parse_model(f"{header} model {graph}")
        for name, array in weights.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        # The text syntax cannot spell every name.
        rename = rename or {}
        for port in [*model.graph.input, *model.graph.output]:
            port.name = rename.get(port.name, port.name)
        for node in model.graph.node:
            node.input[:] = [rename.get(name, name) for name in node.input]
            node.output[:] = [rename.get(name, name) for name in node.output]
            node.name = node.output[0]
        path = tmp_path / f"model{next(numbers)}.onnx"
        onnx.save(model, path)
        return path

    return write


@pytest.fixture
def classifier(onnx_file, rng):
    """A convolutional network from x [N, 3, H, W] through `features` to scores [N, 4]."""
    return onnx_file(
        """(float[N, 3, H, W] x) => (float[N, 4] scores) {
            conv = Conv<pads = [1, 1, 1, 1]>(x, filter, bias)
            features = Relu(conv)
            pooled = GlobalAveragePool(features)
            flat = Flatten(pooled)
            scores = MatMul(flat, weights)
        }""",
        filter=rng.standard_normal((8, 3, 3, 3), np.float32),
        bias=rng.standard_normal(8, np.float32),
        weights=rng.standard_normal((8, 4), np.float32),
    )


@pytest.fixture
def partly_on_cpu(onnx_file):
    """From x [N, 6] to y, through a node `wide` in float64, which CUDA does not take."""
    return onnx_file(
        """(float[N, 6] x) => (float[N, 6] y) {
            squashed = Tanh(x)
            widened = Cast<to = 11>(squashed)
            wide = Softmax(widened)
            narrowed = Cast<to = 1>(wide)
            y = Add(narrowed, x)
        }"""
    )


@pytest.fixture
def assert_matches_onnxruntime():
    """Compares a model's first output for `inputs`, within 1e-4 of its largest magnitude."""
    import onnxruntime

    def compare(actual, path, inputs):
        inputs = {name: np.ascontiguousarray(array) for name, array in inputs.items()}
        expected = onnxruntime.InferenceSession(path).run(None, inputs)[0]
        atol = 1e-4 * np.abs(expected).max()
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(actual, expected, rtol=0, atol=atol)

    return compare


BAD_MODELS = {
    # Kind: the error's code, and a pattern that its message must match.
    "missing": ("io_error", "No such file"),
    "folder": ("io_error", "directory|regular file"),
    "empty": ("invalid_model", "empty"),
    "truncated_onnx": ("invalid_model", "truncated"),
    "truncated_mge": ("invalid_model", "truncated"),
    "foreign": ("invalid_model", "ONNX"),
    "unsupported": ("unsupported", "Frobnicate"),
    "pickle": ("unsupported|invalid_model", "pickle.*(dump|export)"),
    "closed_format": ("unsupported", "mgb0001.*(dump|export)"),
    "lfs_pointer": ("invalid_model", "git lfs pull"),
}


@pytest.fixture(params=BAD_MODELS)
def bad_model(request, tmp_path, onnx_file, classifier, digits):
    """A path that cannot be loaded, with patterns for the error's code and message."""
    kind = request.param
    contents = {
        "empty": b"",
        "truncated_onnx": classifier.read_bytes()[:600],
        "truncated_mge": (digits / "digits.mge").read_bytes()[:600],
        "foreign": (digits / "sample.png").read_bytes(),
        "unsupported": onnx_file(
            "(float[2] x) => (float[2] y) { y = example.Frobnicate(x) }"
        ).read_bytes(),
        "pickle": pickle.dumps({"conv.weight": np.zeros(3)}, protocol=4),
        "closed_format": b"mgb0001\0" + bytes(64),
        "lfs_pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    }
    # The name must not give the cause away.
    path = tmp_path / "candidate"
    if kind == "folder":
        path.mkdir()
    elif kind != "missing":
        path.write_bytes(contents[kind])
    return path, *BAD_MODELS[kind]


@pytest.fixture(scope="session")
def rust_environment(dist):
    """The variables with which Cargo and rustc of the pinned toolchain link dist/'s library."""
    toolchain = ROOT / "toolchain"
    command = [toolchain / "ensure_env.sh", toolchain / "envs/rust.yml"]
    prefix = subprocess.check_output(command, text=True).strip()
    return os.environ | {
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
        "CARGO_TARGET_DIR": str(ROOT / "target"),
        "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER": f"{sys.prefix}/bin/clang",
        "CARGO_NET_OFFLINE": "true",
        "RELITE_LIB_DIR": str(dist / "lib"),
    }


@pytest.fixture(scope="session")
def cargo(rust_environment):
    """Runs Cargo on the repository's workspace, with further variables, and returns its output."""

    def run(*arguments, **variables):
        command = ["cargo", "--quiet", "--locked", *arguments]
        environment = rust_environment | variables
        done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run

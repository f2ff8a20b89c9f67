"""Builds host.c, a C program that counts and refuses allocations, and runs its commands."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from test.c_api.test_packs import pack

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def host(dist, tmp_path_factory):
    program = tmp_path_factory.mktemp("host") / "host"
    sysroot = Path(sys.prefix) / "x86_64-conda-linux-gnu" / "sysroot"
    strict = ["--no-default-config", "-std=gnu11", "-Wall", "-Wextra", "-Werror"]
    paths = [f"--sysroot={sysroot}", f"-I{dist / 'include'}", f"-Wl,-rpath,{dist / 'lib'}"]
    inputs = [HERE / "host.c", dist / "lib" / "librelite.so.1", dist / "lib" / "liblite_shared.so"]
    flags = ["-O1", "-fno-builtin", "-fuse-ld=lld", "-pthread"]
    subprocess.run(["clang", *strict, *paths, *flags, *inputs, "-o", program], check=True)

    def run(command, model, folder=None):
        done = subprocess.run(
            [program, command, model], cwd=folder, capture_output=True, text=True, timeout=300
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


@pytest.fixture(params=["megengine", "onnx", "control_flow", "large"])
def model(request, digits, classifier, onnx_file):
    if request.param == "control_flow":
        return onnx_file(
            """(float[4] x) => (float[4] y, float[T, 4] steps, int64[1, K] where) {
                y, steps = Loop(trips, , x) <body = step(int64 i, bool go, float[4] v) =>
                    (bool again, float[4] next, float[4] item) {
                        again = Identity(go)
                        next = Add(v, v)
                        item = Neg(v)
                    }>
                where = NonZero(y)
            }""",
            trips=np.int64(2),
        )
    if request.param == "large":  # Its weights go to a file, and its output is mapped.
        return onnx_file(
            "(int64[16] rows) => (float[16, 32768] y) { y = Gather(table, rows) }",
            table=np.ones((1, 32768), np.float32),
        )
    return digits / "digits.mge" if request.param == "megengine" else classifier


def test_a_failure_at_each_allocation_is_an_error_and_leaks_nothing(host, model):
    refusals, failed_calls = map(int, host("refuse", model).split())
    # A few requests are optional, such as the scratch memory of a sort.
    assert failed_calls > 0.9 * refusals > 100


def test_a_failure_at_each_allocation_of_an_inspection(host, onnx_file):
    path = onnx_file("(float[N, 2] x) => (float[N, 2] y) { a = Neg(x) y = example.Unknown(a) }")
    refusals, failed_calls = map(int, host("inspect", path).split())
    assert failed_calls > 0.9 * refusals > 100


def test_a_failure_at_each_allocation_of_tuning_keeps_the_cache(host, onnx_file, tmp_path):
    path = onnx_file(
        "(float[1, 1, 2, 3] x) => (float[1, 1, 1, 2] y) { y = MaxPool<kernel_shape = [2, 2]>(x) }"
    )
    folder = tmp_path / "caches"
    folder.mkdir()
    earlier = {"another device": {"a problem": "an algorithm"}}
    (folder / "seed").write_text(json.dumps({"relite_tuning_cache": earlier}))
    refusals, failed_calls = map(int, host("tune", path, folder).split())
    assert failed_calls > 0.8 * refusals > 100
    assert {file.name for file in folder.iterdir()} == {"seed", "tuned"}
    devices = json.loads((folder / "tuned").read_text())["relite_tuning_cache"]
    assert len(devices) == 2 and earlier.items() <= devices.items()


def test_a_failure_at_each_allocation_of_a_packed_model_with_a_profile(host, onnx_file, tmp_path):
    model = onnx_file("(float[1, 2] x) => (float[1, 2] y) { a = Neg(x) y = Softmax(a) }")
    deep = json.loads("[1, " * 12 + "{}" + "]" * 12)
    info = {"IO": {"inputs": [{"name": "x", "is_host": True}]}, "extra_info": {"deep": deep}}
    path = tmp_path / "packed.lite"
    path.write_bytes(pack(model.read_bytes(), info))
    refusals, failed_calls = map(int, host("lite", path, tmp_path).split())
    assert failed_calls > 0.8 * refusals > 100
    assert len(json.loads((tmp_path / "profile.json").read_text())["graph_exec"]["comp_seq"]) == 2


def test_a_thousand_loads_leak_nothing(host, digits, classifier):
    host("cycle", digits / "digits.mge")
    host("cycle", classifier)


def test_exit_with_live_handles_and_a_run_and_a_load_in_flight(host, model):
    host("exit", model)

"""Builds this folder's C cases and the examples against a moved dist/, and runs them."""

import json
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[2] / "examples" / "lite"
LIBRARIES = {"lite_shared": [], "lite_shared_1_8": ["-DLITE_ABI_1_8"]}
CONSTANTS = {"default_option", "default_layout", "default_desc", "default_io"}
CASES = [
    name
    for source in sorted(HERE.glob("*_test.c"))
    for name in re.findall(r"^TEST\((\w+)\)", source.read_text(), re.MULTILINE)
]

GRAPHS = {
    "layers": """(float[N, 3] x) => (float[N, 2] y, float[N, 3] negated) {
            product = MatMul(x, first)
            hidden = Relu(product)
            [layer2] y = MatMul(hidden, second)
            negated = Neg(x)
        }""",
    "types": """(bool[3] mask, int64[3] ids, float scale, uint32[2] counts) =>
        (bool[3] inverted, bool[3] kept, int64[3] doubled, float squared, uint32[2] same) {
            inverted = Not(mask)
            kept = Identity(mask)
            doubled = Add(ids, ids)
            squared = Mul(scale, scale)
            same = Identity(counts)
        }""",
    "nonzero": """(float[N] x) => (int64[1, K] where, float[N] negated) {
            where = NonZero(x)
            negated = Neg(x)
        }""",
    "gather": "(float[4] table, int64[2] indices) => (float[2] y) { y = Gather(table, indices) }",
    "conv": """(float[1, 16, 8, 8] x) => (float[1, 16, 8, 8] y) {
            y = Conv<pads = [1, 1, 1, 1]>(x, filter)
        }""",
    "double": "(float[2] x) => (double[2] wide) { wide = Cast<to = 11>(x) }",
    "rank8": "(float[1, 1, 1, 1, 1, 1, 1, 1] x) => (float y) { y = ReduceSum<keepdims = 0>(x) }",
}
WEIGHTS = {
    "layers": {"first": [[1, -1], [2, 0], [0, -3]], "second": [[1, 2], [3, 4]]},
    "conv": {"filter": np.ones((16, 16, 3, 3))},
}


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def symbols(binary, which):
    return set(output("nm", "--dynamic", which, "--just-symbols", binary).split())


@pytest.fixture(scope="module")
def moved(dist, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lite") / "moved here"
    for part in ("include", "lib"):
        shutil.copytree(dist / part, folder / part, ignore=shutil.ignore_patterns("*cuda*"))
    return folder


def build(moved, library, sources, name):
    sysroot = Path(sys.prefix) / "x86_64-conda-linux-gnu" / "sysroot"
    strict = ["--no-default-config", "-std=c99", "-pedantic-errors", "-Wall", "-Wextra", "-Werror"]
    paths = [f"--sysroot={sysroot}", f"-I{moved / 'include'}", f"-L{moved / 'lib'}"]
    # This kind of run path finds only what the program itself needs, and so not librelite.so.1.
    link = ["-fuse-ld=lld", "-pthread", f"-l{library}", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/lib"]
    defines = ["-D_POSIX_C_SOURCE=200809L", *LIBRARIES[library]]
    output("clang", *strict, *defines, *paths, *sources, *link, "-o", moved / name)
    return moved / name


@pytest.fixture(scope="module", params=LIBRARIES)
def program(request, moved):
    return build(moved, request.param, sorted(HERE.glob("*.c")), request.param)


@pytest.fixture(scope="module")
def models(digits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    shutil.copy(digits / "digits.mge", folder)
    for name, graph in GRAPHS.items():
        model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> model {graph}')
        for weight, values in WEIGHTS.get(name, {}).items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), weight))
        onnx.save(model, folder / f"{name}.onnx")
    layers = onnx.load(folder / "layers.onnx")
    external = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    onnx.save(layers, folder / "external.onnx", **external)
    return folder


@pytest.fixture
def run_case(request, program, models, tmp_path):
    def run(name):
        if name.startswith("cuda_"):
            request.getfixturevalue("cuda")
        shutil.copytree(models, tmp_path, dirs_exist_ok=True)
        environment = {key: value for key, value in os.environ.items() if key != "LD_LIBRARY_PATH"}
        assert output(program, name, cwd=tmp_path, env=environment) == ""

    return run


@pytest.mark.parametrize("name", CASES)
def test_case(run_case, name):
    run_case(name)


def test_the_cases_use_all_that_is_exported_and_declared(program, moved):
    headers = "".join(path.read_text() for path in (moved / "include" / "lite-c").iterdir())
    declared = set(re.findall(r"^(?:extern )?LITE_API [^(;]*?(\w+)[(;]", headers, re.MULTILINE))
    assert declared > CONSTANTS
    assert len(declared - CONSTANTS) == 87
    library = moved / "lib" / f"lib{program.name}.so"
    assert symbols(library, "--defined-only") == declared
    assert declared - symbols(program, "--extern-only") == set()
    assert "NODELETE" in output("readelf", "--dynamic", library)


def test_profile_and_dumps_have_megengines_formats(run_case, tmp_path):
    run_case("profile_and_dumps")
    profile = json.loads((tmp_path / "profile.json").read_text())
    graph, profiler = profile["graph_exec"], profile["profiler"]
    (last,) = [entry for entry in graph["operator"].values() if entry["name"] == "layer2"]
    (hidden,), (y,) = last["input"], last["output"]
    assert [graph["var"][var]["name"] for var in (hidden, y)] == ["hidden", "y"]
    assert profiler["opr_footprint"][last["id"]]["computation"] == 16
    (times,) = profiler["device"][last["id"]].values()
    assert times["start"] < times["end"]

    text = (tmp_path / "dump.txt").read_text()
    assert text.count(f"var{y} produced: name=y layout={{2,2 Float32}} owner_opr=layer2{{") == 1
    assert f"[i0]var{hidden}:" in text
    assert "val: [5, 10, 7, 14] min=5 max=14 mean=9 l2=9.61769 sd=3.91578\n" in text

    header = struct.pack("10I", 1, 0, 7, 2, 2, 0, 0, 0, 0, 0)
    values = struct.pack("4f", 5, 10, 7, 14)
    assert (tmp_path / f"{int(y):06x}").read_bytes() == header + b"y" + values


@pytest.mark.parametrize("source", sorted(EXAMPLES.glob("*.c")), ids=lambda path: path.stem)
def test_example(request, moved, digits, source):
    if source.stem == "device_io":
        request.getfixturevalue("cuda")
    example = build(moved, "lite_shared", [source], source.stem)
    expected = "1\n7\n" if source.stem in ("borrowed_io", "shared_weights") else "1\n"
    assert output(example, digits / "digits.mge") == expected

"""dist/ works from any place, and its libraries export only their APIs."""

import os
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

from test.dist.user import CLIENT, GLIBC, output
from toolchain.package import environment

PLUGIN = "lib/librelite_cuda.so"

needs_cuda = pytest.mark.skipif(os.getenv("RELITE_CUDA") != "1", reason="RELITE_CUDA is not 1")


@pytest.fixture(scope="module")
def moved(dist, tmp_path_factory):
    return shutil.copytree(dist, tmp_path_factory.mktemp("dist") / "déplacé ici", symlinks=True)


@pytest.fixture(scope="module")
def cuobjdump():
    return environment("toolchain/envs/cuda.yml") / "bin" / "cuobjdump"


def exports(library):
    symbols = output("nm", "--dynamic", "--defined-only", "--just-symbols", library)
    return {symbol.partition("@")[0] for symbol in symbols.split()}


def test_exports_exactly_the_header(dist):
    header = (dist / "include" / "relite.h").read_text()
    declared = set(re.findall(r"^RELITE_API [^(]*\b(relite_\w+)\(", header, re.MULTILINE))
    assert "relite_context_run" in declared
    assert exports(dist / "lib/librelite.so") == declared


def test_the_library_holds_nothing_of_cuda(dist):
    library = dist / "lib/librelite.so.1"
    assert "librelite_cuda" not in output("readelf", "--dynamic", library)
    assert "nv_fatbin" not in output("readelf", "--wide", "--sections", library)
    symbols = output("nm", "--just-symbols", library).split()
    assert "relite_context_run" in symbols
    assert not [name for name in symbols if re.match(r"_*cu(da|dnn|blas|[A-Z])", name)]


@needs_cuda
def test_the_plugin_exports_one_function_and_stays_loaded(dist):
    assert exports(dist / PLUGIN) == {"relite_plugin"}
    assert "NODELETE" in output("readelf", "--dynamic", dist / PLUGIN)


@needs_cuda
def test_the_plugin_holds_no_path_of_the_build(dist, cuobjdump):
    ptx = output(cuobjdump, "--dump-ptx", dist / PLUGIN)
    assert "/dnn/cuda/kernels/kernel.h" in ptx
    for path in (os.environ["RELITE_CACHE"], f"{dist.parent}/dnn"):
        assert path not in ptx
        assert os.fsencode(path) not in (dist / PLUGIN).read_bytes()


@needs_cuda
def test_every_kernel_is_built_for_each_architecture(dist, cuobjdump):
    listing = output(cuobjdump, "--list-elf", "--list-ptx", dist / PLUGIN)
    counts = Counter(re.findall(r"\.(sm_\w+\.(?:cubin|ptx))$", listing, re.MULTILINE))
    files = len(list(dist.parent.glob("dnn/cuda/*/*.cu")))
    assert counts == dict.fromkeys(
        ["sm_80.cubin", "sm_89.cubin", "sm_90.cubin", "sm_90.ptx"], files
    )


def test_the_command_runs_after_a_move(moved, digits, tmp_path):
    link = tmp_path / "relite"
    link.symlink_to(moved / "bin" / "relite")
    arguments = ["--input", digits / "sample.png", "--labels", digits / "labels.txt"]
    assert "Prediction: seven\n" in output(link, "run", digits / "digits.mge", *arguments, env={})

    loaded = output(link, env={"LD_TRACE_LOADED_OBJECTS": "1"})
    for name, path in re.findall(r"(\S+) => (.*) \(0x", loaded):
        assert GLIBC.fullmatch(name) or Path(path).resolve().parent == moved / "lib"


def test_python_uses_the_moved_library(moved, digits):
    script = "import relite, sys; relite.Model(sys.argv[1]); print(open('/proc/self/maps').read())"
    variables = {"PYTHONPATH": str(moved / "python")}
    maps = output(sys.executable, "-c", script, digits / "digits.mge", env=variables, cwd=moved)
    assert set(re.findall(r"/.*librelite.*", maps)) == {str(moved / "lib" / "librelite.so.1")}
    assert (moved / "python" / "relite" / "py.typed").is_file()


def test_a_c99_program_builds_against_it(moved, digits, tmp_path):
    source, program = CLIENT / "digit.c", tmp_path / "digit"
    # Without its default configuration, the compiler cannot find the environment's dlpack.h.
    strict = ["--no-default-config", "-std=c99", "-pedantic-errors", "-Wall", "-Wextra", "-Werror"]
    sysroot = Path(sys.prefix) / "x86_64-conda-linux-gnu" / "sysroot"
    paths = [f"--sysroot={sysroot}", f"-I{moved / 'include'}", f"-L{moved / 'lib'}"]
    output("clang", *strict, *paths, "-fuse-ld=lld", source, "-lrelite", "-o", program)
    variables = {"LD_LIBRARY_PATH": str(moved / "lib")}
    assert output(program, digits / "digits.mge", env=variables) == "1\n"

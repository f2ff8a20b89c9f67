"""The crates behave, and agree with the C headers."""

import re
import subprocess

import numpy as np

from bindings.rust.generate_sys import HEADER, OUTPUT, translate

ARITHMETIC = """(float[N, 2] x) => (float[N, 2] sum, float[N, 2] negated) {
    square = Mul(x, x)
    sum = Add(square, x)
    negated = Neg(x)
}"""
LOOP = """(int64 trips, float[1] x) => (float[1] y) {
    y = Loop<body = body (int64 i, bool go, float[1] a) => (bool again, float[1] b) {
        again = Identity(go)
        b = Add(a, one)
    }>(trips, "", x)
}"""
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = ["float16", "bfloat16", "float32", "float64", "bool", *INTEGERS]


def passed(report):
    return sum(map(int, re.findall(r"test result: ok\. (\d+) passed", report)))


def test_the_safe_crate(cargo, onnx_file, tmp_path):
    onnx_file(ARITHMETIC).rename(tmp_path / "arithmetic")
    onnx_file(LOOP, one=np.ones(1, np.float32)).rename(tmp_path / "loop")
    odd = np.array([0, 2, 255], np.uint8).view(bool)
    onnx_file("() => (bool[3] y) { y = Identity(odd) }", odd=odd).rename(tmp_path / "odd_bools")
    for dtype in DTYPES:
        name = {"float32": "float", "float64": "double"}.get(dtype, dtype)
        onnx_file(f"({name}[N] x) => ({name}[N] y) {{ y = Identity(x) }}").rename(tmp_path / dtype)
    assert passed(cargo("test", "--test=api", RELITE_TEST_MODELS=tmp_path))


def test_doc_examples_run_and_misuse_does_not_compile(cargo):
    # Only with this variable does a stable rustdoc check which error a `compile_fail` gets.
    assert passed(cargo("test", "--doc", "--package=relite", RUSTC_BOOTSTRAP="relite"))


def test_the_raw_crate_declares_the_header(rust_environment):
    generated = translate(header := HEADER.read_text()).encode()
    rustfmt = ["rustfmt", "--edition=2024"]
    expected = subprocess.check_output(rustfmt, input=generated, env=rust_environment).decode()
    actual = OUTPUT.read_text()
    assert actual == expected, "relite.h has changed: run ./dev format"

    # That does not rest on the generator alone.
    declared = re.findall(r"^RELITE_API [^(]*\b(\w+)\(", header, re.MULTILINE)
    assert re.findall(r"pub fn (\w+)", actual) == declared


def test_dlpack_types_have_the_layout_of_c(dist):
    """`repr(C)` lays fields out as C does, so a C struct of the same fields stands in for each."""
    source = OUTPUT.with_name("dlpack.rs").read_text()
    checks = ["#include <dlpack/dlpack.h>"]
    for name, value in re.findall(r"pub const (\w+): \w+ = (\d+);", source):
        checks.append(f"static_assert({name} == {value});")
    structs = re.findall(r"#\[repr\(C\)\]\n.*\npub struct (\w+) \{([^}]*)\}", source)
    assert len(structs) == source.count("pub struct")
    for name, body in structs:
        fields = re.findall(r"pub (\w+): (.*),", body)
        members = " ".join(f"{c_type(kind)} {field};" for field, kind in fields)
        checks.append(f"struct Rust{name} {{ {members} }};")
        checks.append(f"static_assert(sizeof(Rust{name}) == sizeof({name}));")
        for field, _ in fields:
            for measure in ("offsetof({}, {})", "sizeof({}::{})"):
                ours, theirs = (measure.format(owner, field) for owner in (f"Rust{name}", name))
                checks.append(f"static_assert({ours} == {theirs});")
    command = ["clang", "-xc++", "-fsyntax-only", f"-I{dist}/include", "-"]
    subprocess.run(command, input="\n".join(checks), text=True, check=True)


def c_type(rust):
    if rust.startswith(("*", "Option<")):
        return "void*"
    return re.sub(r"^(?:i|(u))(\d+)$", r"\1int\2_t", rust)

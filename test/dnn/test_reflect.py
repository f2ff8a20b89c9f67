"""`Reflect` lists every parameter of an operator that can be made by name.

The planner takes two nodes with the same description for the same operator, and runs one's kernel
for both. C++ cannot list a struct's members, so this reads the formatted headers.
"""

import re
from pathlib import Path

import pytest

OPS = Path(__file__).resolve().parents[2] / "dnn/ops"


def read(pattern):
    return re.sub(r" *//.*", "", "".join(path.read_text() for path in sorted(OPS.glob(pattern))))


def structs_in(text):
    """The base and the body of each struct, by name."""
    found = re.findall(r"^struct (\w+)(?: : (\w+))? \{(\};|\n.*?^\};)", text, re.M | re.S)
    return {name: (base, body) for name, base, body in found}


def members(body):
    """The type and name of each data member. A declaration that is not understood is an error."""
    for line in re.findall(r"^  (\S.*)", body, re.M):
        declaration = re.sub(r" =\s*(\{.*\}|[^,;]*)", "", line)
        if re.match(r"(static|using|enum|struct|template)\b|\};?$|.*\(", declaration):
            continue
        match = re.fullmatch(r"(\S+) (\w+(?:, \w+)*);", declaration)
        assert match, f"cannot read {line!r}"
        yield from ((match[1], name) for name in match[2].split(", "))


def parameters(structs, name):
    """Paths such as `window.stride`."""
    base, body = structs[name]
    paths = parameters(structs, base) if base else set()
    for kind, member in members(body):
        nested = kind in structs
        paths |= {f"{member}.{path}" for path in parameters(structs, kind)} if nested else {member}
    return paths


def reflected(structs, name):
    base, body = structs[name]
    if "void Reflect(" not in body:
        return reflected(structs, base) if base else set()
    paths = set(re.findall(r'visit\("\w+", ([\w.]+)\)', body))
    if f"{base}::Reflect(visit)" in body:
        paths |= reflected(structs, base)
    for kind, member in members(body):
        if re.search(rf"\b{member}\.Reflect\(visit\)", body):
            paths |= {f"{member}.{path}" for path in reflected(structs, kind)}
    return paths


def left_out(structs, name):
    return parameters(structs, name) - reflected(structs, name)


def test_every_parameter_is_reflected():
    structs = structs_in(read("*.h"))
    names = re.findall(r"\w+", " ".join(re.findall(r"RegisterOps<(.*?)>", read("*.cc"), re.S)))
    assert "MatMul" in names
    assert {name: paths for name in names if (paths := left_out(structs, name))} == {}


@pytest.mark.parametrize(
    ("line", "name", "missing"),
    [
        ('visit("groups", groups);', "Conv", "groups"),
        ('visit("beta", beta);', "MatMul", "activation.beta"),
        ('visit("sigma_y", sigma_y);', "GaussianBlur", "sigma_y"),
        ("window.Reflect(visit);", "MaxPoolIndices", "pool.window.stride"),
        ("activation.Reflect(visit);", "QuantizedMatMul", "activation.kind"),
    ],
)
def test_a_forgotten_parameter_is_found(line, name, missing):
    assert missing in left_out(structs_in(read("*.h").replace(line, "")), name)

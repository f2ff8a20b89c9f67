"""Describes what programs that were built against relite.h rely on, one fact a line.

`./dev python test/dist/abi.py` adds the header's new facts to abi.txt, and never removes one.
"""

import json
import re
import subprocess
from pathlib import Path

RECORD = Path(__file__).with_name("abi.txt")
HEADER = Path(__file__).resolve().parents[2] / "c_api" / "relite" / "relite.h"

# Relite's own names, and the DLPack structures that cross its API.
OWN = re.compile(r"(?i:relite_\w+)|DL(DataType|Device|ManagedTensorVersioned|PackVersion|Tensor)")


def _clang(source, *flags):
    command = ["clang", "-xc", "-std=c99", *flags, "-"]
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def _declarations(source):
    return json.loads(_clang(source, "-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]


def _children(node, kind):
    return [child for child in node.get("inner", []) if child["kind"] == kind]


def _find(node, key):
    """The first value of `key` in a node or below it."""
    below = (_find(child, key) for child in node.get("inner", []))
    return node.get(key) or next(filter(None, below), None)


def _structures(nodes):
    """The fields of each structure that is not opaque, by its tag or else its typedef."""
    fields = {node["id"]: _children(node, "FieldDecl") for node in nodes}
    for node in nodes:
        if OWN.fullmatch(name := node.get("name", "")):
            if node["kind"] == "RecordDecl" and fields[node["id"]]:
                yield f"struct {name}", fields[node["id"]]
            elif node["kind"] == "TypedefDecl":
                record = _find(node, "decl")
                if record and not record["name"] and fields.get(record["id"]):
                    yield name, fields[record["id"]]


def _evaluate(source, expressions):
    constants = ", ".join(f"value{i} = {text}" for i, text in enumerate(expressions))
    values = _declarations(f"{source}\nenum {{ {constants} }};")[-1]
    return [_find(node, "value") for node in _children(values, "EnumConstantDecl")]


def describe(source):
    """The set of facts about a header's text."""
    nodes = _declarations(source)
    facts, expressions = set(), []
    for node in nodes:
        kind = {"FunctionDecl": "function", "TypedefDecl": "typedef", "VarDecl": "variable"}
        if node["kind"] in kind and node["name"].startswith("relite_"):
            facts.add(f"{kind[node['kind']]} {node['name']}: {node['type']['qualType']}")
        constants = [child["name"] for child in _children(node, "EnumConstantDecl")]
        expressions += filter(OWN.fullmatch, constants)
    for structure, fields in _structures(nodes):
        expressions.append(f"sizeof({structure})")
        for field in fields:
            facts.add(f"field {field['name']} of {structure}: {field['type']['qualType']}")
            expressions.append(f"offsetof({structure}, {field['name']})")
    for expression, value in zip(expressions, _evaluate(source, expressions)):
        facts.add(f"value {expression}: {value}")
    for name, body in re.findall(r"#define (RELITE_\S+) (.+)", _clang(source, "-E", "-dM")):
        facts.add(
            f"macro {name}" if name.startswith("RELITE_VERSION_") else f"macro {name}: {body}"
        )
    return facts


def recorded():
    return set(RECORD.read_text().splitlines())


if __name__ == "__main__":
    known = recorded()
    added = describe(HEADER.read_text()) - known
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(known | added)))
    print(f"Added {len(added)} facts to {RECORD}")

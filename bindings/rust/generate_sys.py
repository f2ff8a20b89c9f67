"""Writes relite-sys/src/generated.rs, before rustfmt: the declarations of relite.h in Rust.

It knows only the few forms of C that the header uses, and fails on any other.
"""

from __future__ import annotations

import re
from pathlib import Path

HEADER = Path(__file__).resolve().parents[2] / "c_api/relite/relite.h"
OUTPUT = Path(__file__).parent / "relite-sys/src/generated.rs"
PREAMBLE = """//! Generated from `relite.h` by `./dev format`. Do not edit.

use crate::dlpack::*;
use core::ffi::{c_char, c_void};
"""
SCALARS = {"char": "c_char", "double": "f64", "float": "f32", "size_t": "usize", "void": "c_void"}
for bits in (8, 16, 32, 64):
    SCALARS |= {f"int{bits}_t": f"i{bits}", f"uint{bits}_t": f"u{bits}"}


def rust_type(c_type: str) -> str:
    """Each star points to what is on its left, which is constant if it says so."""
    levels = [level.split() for level in c_type.split("*")]
    (name,) = (word for word in levels[0] if word != "const")
    result = name if name.startswith(("relite_", "DL")) else SCALARS[name]
    for level in levels[:-1]:
        result = f"*{'const' if 'const' in level else 'mut'} {result}"
    return result


def signature(result: str, parameters: str) -> str:
    arguments = []
    for parameter in [] if parameters == "void" else parameters.split(","):
        c_type, name = parameter.rsplit(maxsplit=1)
        arguments.append(f"{'r#type' if name == 'type' else name}: {rust_type(c_type)}")
    return f"({', '.join(arguments)})" + ("" if result == "void" else f" -> {rust_type(result)}")


def translate(header: str) -> str:
    code = re.sub(r"/\*.*?\*/|#ifdef __cplusplus.*?#endif", "", header, flags=re.DOTALL)
    numbers = re.findall(r"^#define (\w+) (\d+)$", code, re.MULTILINE)
    items = [f"pub const {name}: i32 = {value};" for name, value in numbers]
    functions = []
    alias = ""  # Each enum follows the typedef of its values.
    for statement in re.sub(r"^#.*", "", code, flags=re.MULTILINE).split(";")[:-1]:
        text = " ".join(statement.split())
        if match := re.fullmatch(r"RELITE_API (.+?) (\w+)\((.+)\)", text):
            functions.append(f"pub fn {match[2]}{signature(match[1], match[3])};")
        elif match := re.fullmatch(r"typedef struct (\w+) \1", text):
            items.append(f"\n#[repr(C)] pub struct {match[1]} {{ _opaque: [*mut c_void; 0] }}")
        elif match := re.fullmatch(r"typedef (.+) \(\*(\w+)\)\((.+)\)", text):
            pointer = f'unsafe extern "C" fn{signature(match[1], match[3])}'
            items.append(f"\npub type {match[2]} = Option<{pointer}>;")
        elif match := re.fullmatch(r"typedef (\w+) (\w+)", text):
            alias = match[2]
            items.append(f"\npub type {alias} = {rust_type(match[1])};")
        elif match := re.fullmatch(r"enum \{ (.+?),? \}", text):
            for name, value in (entry.split(" = ") for entry in match[1].split(", ")):
                items.append(f"pub const {name}: {alias} = {value};")
        else:
            raise ValueError(f"cannot translate `{text}`")
    return "\n".join([PREAMBLE, *items, '\nunsafe extern "C" {', *functions, "}"])


if __name__ == "__main__":
    OUTPUT.write_text(translate(HEADER.read_text()))

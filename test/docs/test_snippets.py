"""Runs the code of README.md and docs/, each page in a new folder that looks like a checkout.

- `python`: a page's blocks run in order, in one process.
- `c`, `rust`: a block with `main` is a program. Any other goes into the last program above it,
  before the last paragraph of `main`; its paragraphs that start with `static`, `#include` or `use`
  go before `main`.
- `sh`, `console`: lines run if they call `relite`, `load_and_run`, `./dev run`, `cd`, `cc`, what
  `cc` made, or a Python or Java example. A C file that `cc` lacks is the page's first program.

Comment lines right below a `print` must be in its output, as must the first line that a `console`
block shows below a command.

Code that asks for CUDA, imports a package that is not installed, or names a model, image or array
that is not there, does not run. It is still compiled, or its names and options are looked up. So is
a block with `no-run` after its language.
"""

import ast
import functools
import importlib.util
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import relite

from test.docs.snippets import Snippet, assert_shows, pages_with, snippets
from test.folders import ROOT

STRICT_C = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-Wno-unused"]


@pytest.fixture
def folder(tmp_path, dist):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "test").symlink_to(ROOT / "test")
    (tmp_path / "dist").symlink_to(dist)
    return tmp_path


def run(command, folder, place, environment=None):
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{place} fails:\n{done.stdout}{done.stderr}"
    return done.stdout + done.stderr


def has_its_imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            name = getattr(node, "module", None) or node.names[0].name
            if not importlib.util.find_spec(name.partition(".")[0]):
                return False
    return True


def look_up_calls(tree, place):
    """Calls on `relite` and on a `model` must exist, and take those arguments."""
    owners = {"relite": relite, "model": relite.Model(ROOT / "examples/digits/digits.mge")}
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        owner, *path = (name := ast.unparse(call.func)).split(".")
        if owner in owners and path and re.fullmatch(r"[\w.]+", name):
            keywords = dict.fromkeys(keyword.arg for keyword in call.keywords if keyword.arg)
            try:
                function = functools.reduce(getattr, path, owners[owner])
                inspect.signature(function).bind(*call.args, **keywords)
            except (AttributeError, TypeError) as error:
                pytest.fail(f"{place}: {name}: {error}")


@pytest.mark.parametrize("page", pages_with("python"))
def test_python(page, folder):
    program, shown = ["import relite"], []
    for snippet in snippets(page, "python"):
        tree = ast.parse(snippet.code, snippet.place)
        if snippet.can_run(folder) and has_its_imports(tree):
            program.append(f"exec(compile({snippet.code!r}, {snippet.place!r}, 'exec'))")
            shown += snippet.shown_output("#")
        elif re.search(r"\brelite\b|\bmodel\.", snippet.code):
            look_up_calls(tree, snippet.place)
    (folder / "page.py").write_text("\n".join(program))
    assert_shows(run([sys.executable, "page.py"], folder, page), shown, page)


def programs(page, language, folder, never):
    """Yields each program with the blocks that follow it inside; those that cannot run, `never`."""
    groups = []
    for snippet in snippets(page, language):
        if " main(" in snippet.code:
            groups.append([])
        assert groups, f"{snippet.place} has no program above it"
        groups[-1].append(snippet)
    for program, *fragments in groups:
        start = re.search(r"^\w+ main\(", program.code, re.MULTILINE).start()
        above, main = program.code[:start], program.code[start:]
        body, _, ending = main.rpartition("\n\n")
        runs = program.can_run(folder)
        for fragment in fragments:
            statements = []
            for paragraph in fragment.code.split("\n\n"):
                if paragraph.startswith(("static ", "#include ", "use ")):
                    above += f"{paragraph}\n"
                else:
                    statements.append(paragraph)
            body += "\n".join(
                ["", "" if fragment.can_run(folder) else never, "{", *statements, "}"]
            )
        ran = [snippet for snippet in (program, *fragments) if runs and snippet.can_run(folder)]
        shown = [line for snippet in ran for line in snippet.shown_output("//")]
        yield program.place, f"{above}{body}\n{ending}", runs, shown


@pytest.mark.parametrize("page", pages_with("c"))
def test_c(page, folder, dist):
    link = ["-Idist/include", "-Ldist/lib", f"-Wl,-rpath,{dist}/lib", "-fuse-ld=lld"]
    for place, code, runs, shown in programs(page, "c", folder, "if (0)"):
        (folder / "page.c").write_text(code)
        library = "-llite_shared" if "lite-c/" in code else "-lrelite"
        run(["clang", *STRICT_C, *link, "page.c", library, "-o", "page"], folder, place)
        if runs and "argv" not in code:
            assert_shows(run(["./page"], folder, place), shown, place)


@pytest.mark.parametrize("page", pages_with("rust"))
def test_rust(page, folder, rust_environment):
    (folder / "Cargo.toml").write_text(
        '[package]\nname = "page"\nedition = "2024"\n[[bin]]\nname = "page"\npath = "page.rs"\n'
        f'[dependencies]\nrelite = {{ path = "{ROOT}/bindings/rust/relite" }}\n'
    )
    for place, code, runs, shown in programs(page, "rust", folder, "if false"):
        (folder / "page.rs").write_text(code)
        command = ["cargo", "run" if runs and "args()" not in code else "check", "--quiet"]
        assert_shows(run(command, folder, place, rust_environment), shown, place)


def commands(block):
    """Yields each command, and the first line that the block shows below it."""
    code = block.code.replace("\\\n", " ")
    if re.search(r"^\$ ", code, re.MULTILINE):
        lines = re.findall(r"^\$ (.*)\n(?:(?!\$ )(.+))?", code, re.MULTILINE)
    else:
        lines = [(line, "") for line in code.splitlines()]
    for line, shown in lines:
        line = re.sub(r"^\./dev run (?=[^-# ])", "relite run ", line)
        line = re.sub(r"^(\S*/bin/)(?=relite |load_and_run )|^\./dev (?=python )", "", line)
        if shlex.split(line, comments=True):
            yield Snippet(f"{block.place}: {line}", line, block.marked_no_run), shown


def look_up_options(words, dist, place):
    own = words[: next((i for i, word in enumerate(words) if word in "|>&&;"), None)]
    command = own[1:2] if own[0] == "relite" and not own[1].startswith("-") else []
    usage = run([dist / "bin" / own[0], *command, "--help"], ROOT, place)
    for option in (word.partition("=")[0] for word in own if re.match(r"--?[a-z]", word)):
        assert re.search(rf"{option}(?![\w-])", usage), f"{place}: there is no {option}"


@pytest.mark.parametrize("page", pages_with("sh", "console"))
def test_shell(page, folder, dist):
    environment = os.environ | {
        "PATH": f"{dist}/bin:{sys.prefix}/bin:{sys.prefix}/lib/jvm/bin:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": str(dist / "lib"),
    }
    # Neither need be installed. The tests of the C archive use the real ones.
    prelude = 'cc() { clang -fuse-ld=lld "$@"; }; '
    prelude += f'pkg-config() {{ echo "-I{dist}/include -L{dist}/lib -lrelite"; }}; '
    checked, here = 0, folder
    for block in snippets(page, "sh", "console"):
        for command, shown in commands(block):
            call = re.sub(r"^(\w+=\S+ +)+(?=[^\s#])", "", command.code)
            program, *arguments = words = shlex.split(call, comments=True)
            is_ours = program in ("relite", "load_and_run")
            is_example = program in ("python", "java") and " examples/" in command.code
            is_built = program.startswith("./") and (here / program).is_file()
            if program == "cd":
                here = next((at for at in (here, folder) if (at / words[1]).is_dir()), None)
                here = here / words[1] if here else folder
                continue
            if re.search(r"\b(examples|test|dist)/", command.code):
                here = folder
            if command.can_run(here) and (is_ours or is_example or is_built or program == "cc"):
                for source in (here / word for word in arguments if word.endswith(".c")):
                    if not source.exists() and source.parent == here:
                        source.write_text(snippets(page, "c")[0].code)
                # An error that the page shows is the command's right result.
                line = command.code + ("\ntrue" if re.search(r"\berror\b", shown, re.I) else "")
                output = run(["bash", "-c", prelude + line], here, command.place, environment)
                assert_shows(output, [shown] if shown else [], command.place)
                checked += 1
            elif is_ours:
                look_up_options(words, dist, command.place)
                checked += 1
    if not checked:
        pytest.skip("no command of this page is Relite's own")


@pytest.mark.parametrize("page", pages_with("python", "c", "rust", "sh", "console"))
def test_paths_in_the_repository_exist(page):
    for snippet in snippets(page, "python", "c", "rust", "sh", "console"):
        for path in re.findall(r"(?<![\w/])(?:examples|test|toolchain)/[\w/.-]*\w", snippet.code):
            assert Path(ROOT, path).exists(), f"{snippet.place}: there is no {path}"

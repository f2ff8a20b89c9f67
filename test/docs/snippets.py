"""Finds the code blocks of the manual, and says what can be done with each."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from test.folders import ROOT

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
PAGES += ["examples/README.md"]

FENCE = re.compile(r"^( *)```(\w*)([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
DATA_FILE = re.compile(r"[\w~./-]*\w\.(?:mge|onnx|lite|png|jpe?g|np[yz]|pb|txt)\b")
CUDA = re.compile(r"""["' =]cuda\b|kDLCUDA|Device::Cuda""")


@dataclass
class Snippet:
    place: str
    code: str
    marked_no_run: bool = False

    def can_run(self, folder):
        """Not if it needs a GPU, or a file that the reader is to supply."""
        code = re.sub(r"(^|\s)(#|//) .*", "", self.code)
        if self.marked_no_run or CUDA.search(code):
            return False
        return not any(is_readers_file(name, folder) for name in DATA_FILE.findall(code))

    def shown_output(self, comment):
        """The comment lines right below a line that prints."""
        runs = re.findall(rf"print.*\n((?: *{comment} .*\n)+)", self.code)
        return [line.strip().removeprefix(comment) for run in runs for line in run.splitlines()]


def is_readers_file(name, folder):
    """A wrong path to one of the repository's files is a mistake, and not the reader's."""
    ours = name.startswith(("examples/", "test/")) or Path(name).name in (
        "digits.mge",
        "sample.png",
    )
    return not ours and not (folder / name).exists()


def snippets(page, *languages):
    text = (ROOT / page).read_text()
    found = []
    for fence in FENCE.finditer(text):
        if fence[2] in languages:
            line = text.count("\n", 0, fence.start()) + 1
            found.append(Snippet(f"{page}:{line}", textwrap.dedent(fence[4]), "no-run" in fence[3]))
    return found


def pages_with(*languages):
    return [page for page in PAGES if snippets(page, *languages)]


def assert_shows(output, lines, place):
    """The lines are in the output, in order. `...` is anything, and so are decimal fractions."""
    position = 0
    for line in lines:
        words = (re.escape(word).replace(r"\.\.\.", ".*") for word in line.split())
        pattern = re.sub(r"\d+\\\.\d+(e\\-\d+)?", r"[\\d.e-]+", r"\s+".join(words))
        match = re.compile(rf"^\s*{pattern}\s*$", re.MULTILINE).search(output, position)
        assert match, f"{place} shows {line.strip()!r}, but the output is:\n{output}"
        position = match.end()

"""Starts the native commands of Relite's wheel.

It is installed beside the package `relite`, not in it, so that a command need not wait for NumPy.
"""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def _become(name: str) -> NoReturn:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "relite" / "bin" / name, [name, *sys.argv[1:]])


def relite() -> NoReturn:
    _become("relite")


def load_and_run() -> NoReturn:
    _become("load_and_run")

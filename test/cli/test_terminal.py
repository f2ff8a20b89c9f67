"""Colour and the progress bar, on a pseudo-terminal."""

import contextlib
import json
import os
import pty
import re
import select
import subprocess
import termios

import numpy as np
import pytest

COLOUR = re.compile(r"\x1b\[\d+m")
ERASED = "\r\x1b[K\r"


class Terminal:
    """Runs relite with some of its streams on a terminal, and the others in pipes."""

    def __init__(self, cli, arguments, streams=("stdout", "stderr"), columns=80, **variables):
        self.screen, device = pty.openpty()
        termios.tcsetwinsize(device, (24, columns))
        self.shown = ""
        self.process = subprocess.Popen(
            [cli.program, *map(str, arguments)],
            cwd=cli.folder,
            env={**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables},
            text=True,
            **{
                name: device if name in streams else subprocess.PIPE
                for name in ("stdout", "stderr")
            },
        )
        os.close(device)

    def watch(self, until=lambda shown: False):
        with contextlib.suppress(OSError):  # The program has closed the terminal.
            while not until(self.shown):
                if not select.select([self.screen], [], [], 60)[0]:
                    self.process.kill()
                    pytest.fail(f"the terminal stays at {self.shown!r}")
                self.shown += os.read(self.screen, 4096).decode()

    def finish(self):
        """Returns what the terminal got, and what the pipes did."""
        self.watch()
        os.close(self.screen)
        return self.shown, "".join(text or "" for text in self.process.communicate())


@pytest.mark.parametrize("command", ["inspect", "check", "devices"])
def test_colour_adds_nothing_but_colour(cli, digits, command):
    arguments = [command] if command == "devices" else [command, digits / "digits.mge"]
    shown, _ = Terminal(cli, arguments, ["stdout"]).finish()
    assert COLOUR.search(shown)
    assert COLOUR.sub("", shown).replace("\r\n", "\n") == cli.succeeds(*arguments)


@pytest.mark.parametrize("variables", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
@pytest.mark.parametrize("model", ["digits.mge", "absent.mge"])
def test_colour_can_be_turned_off(cli, digits, variables, model):
    shown, _ = Terminal(cli, ["inspect", digits / model], **variables).finish()
    assert shown and not COLOUR.search(shown)


def test_each_stream_decides_for_itself(cli, digits):
    shown, _ = Terminal(cli, ["inspect", "absent.mge"], ["stderr"]).finish()
    assert COLOUR.search(shown)
    for model, stream in [("absent.mge", "stdout"), ("digits.mge", "stderr")]:
        _, piped = Terminal(cli, ["inspect", digits / model], [stream]).finish()
        assert piped and "\x1b" not in piped


def test_json_has_no_colour(cli, digits):
    shown, _ = Terminal(cli, ["check", digits / "digits.mge", "--json"], ["stdout"]).finish()
    assert json.loads(shown)["ok"]


@pytest.fixture
def long_bench(classifier):
    return ["bench", classifier, "--shape", "1,3,256,256", "--threads", 1, "--seconds", 30]


def percentages(shown):
    return [int(number) for number in re.findall(r"Measuring \[=* *\] +(\d+)%", shown)]


def test_the_bar_fills(cli, long_bench):
    terminal = Terminal(cli, long_bench)
    terminal.watch(until=lambda shown: len(set(percentages(shown))) > 1)
    terminal.process.terminate()
    seen = percentages(terminal.finish()[0])
    assert seen == sorted(seen) and seen[0] < seen[-1] < 100


@pytest.mark.parametrize("command", ["run", "check"])
def test_the_bar_fits_the_window_and_leaves_no_trace(cli, identity, npy_file, command):
    os.mkfifo(cli.folder / "slow")
    arguments = [command, identity("float[1]"), "-i", "slow", "--json"]
    terminal = Terminal(cli, arguments, ["stderr"], columns=20)
    terminal.watch(until=lambda shown: "Loading [" in shown)
    (cli.folder / "slow").write_bytes(npy_file(np.float32([1])).read_bytes())
    shown, piped = terminal.finish()
    assert shown.endswith(ERASED) and "\n" not in shown
    assert max(map(len, shown.split("\x1b[K\r"))) == 19
    assert json.loads(piped)["ran_on"]


def test_no_bar_goes_into_a_pipe(cli, long_bench):
    assert "\r" not in cli.succeeds(*long_bench[:-1], 0.8)

"""The packed folder, with the emulated plug-in in the real one's place."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gpu_check.pack import pack


@pytest.fixture
def run(cuda, dist, tmp_path):
    """Runs the script of a folder that was moved. Its one test program needs libstdc++."""
    source = tmp_path / "dist"
    shutil.copytree(dist / "python", source / "python")
    (source / "lib").mkdir()
    (source / "lib" / "librelite.so.1").symlink_to(dist / "lib" / "librelite.so.1")
    (source / "lib" / "librelite_cuda.so").symlink_to(cuda)
    pack([Path(sys.prefix, "bin", "flatc")], source, tmp_path / "packed")
    folder = (tmp_path / "packed").rename(tmp_path / "moved")

    def run_script(*options, **environment):
        command = [sys.executable, folder / "run.py", "--output", tmp_path, "--plugin", cuda]
        result = subprocess.run(
            [*command, *options], env=environment, capture_output=True, text=True
        )
        return result, json.loads((tmp_path / "report.json").read_text())

    return run_script


def test_without_a_driver_it_fails_at_once_and_says_why(run):
    result, report = run(RELITE_EMULATOR_DRIVER="0")
    assert result.returncode == 1 and "driver" in result.stdout
    assert [step["name"] for step in report["steps"]] == ["probe"]


def test_it_lists_a_failing_program_and_skips_an_absent_sanitizer(run, tmp_path):
    result, report = run("--only", "algorithms", "sanitizer", CUDA_HOME=tmp_path, PATH=tmp_path)
    assert result.returncode == 1 and "1 passed, 2 failed, 1 skipped" in result.stdout
    failure, coverage = report["failures"]
    assert coverage == "every algorithm ran: none was listed"
    # The loader's status would be 127.
    assert failure.startswith("algorithms bin_flatc: ended with status 1:")
    assert failure in result.stdout

"""The four classifiers agree with the reference, and report a model that is not there."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import relite
from PIL import Image

from examples.digits.drawing import draw_digit
from test.folders import ROOT

FOLDER = ROOT / "examples/classify"


@pytest.fixture(params=["c", "python", "rust", "java"])
def classifier_command(request, dist, tmp_path):
    if request.param == "c":
        flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-fuse-ld=lld"]
        link = [f"-I{dist}/include", f"-L{dist}/lib", "-lrelite", "-o", tmp_path / "classify"]
        subprocess.run(["clang", *flags, FOLDER / "classify.c", *link], check=True)
        return [tmp_path / "classify"], "pgm"
    if request.param == "rust":
        request.getfixturevalue("cargo")("build", "--package=classify")
        return [ROOT / "target/debug/classify"], "pgm"
    if request.param == "java":
        tools = Path(sys.prefix, "lib/jvm/bin")
        subprocess.run([tools / "javac", "-d", tmp_path, FOLDER / "Classify.java"], check=True)
        return [tools / "java", "-cp", tmp_path, "Classify"], "png"
    return [sys.executable, FOLDER / "classify.py"], "png"


def test_classifies_a_new_digit(classifier_command, dist, digits, rng, tmp_path):
    command, suffix = classifier_command
    # Faint, so that the probability is far from 100%, and shows a wrong scale.
    pixels = np.uint8(draw_digit(4, rng) * 110)
    Image.fromarray(pixels).save(image := tmp_path / f"digit.{suffix}")
    reference = relite.Model(digits / "digits.mge", reference=True)
    (expected,) = reference.run({"image": np.float32(pixels)[None, None] / 255})["probabilities"]
    assert expected.max() < 0.99

    def run(model):
        environment = os.environ | {"LD_LIBRARY_PATH": dist / "lib"}
        arguments = [*command, digits / model, image]
        return subprocess.run(arguments, env=environment, capture_output=True, text=True)

    digit, percent = run("digits.mge").stdout.split()
    assert int(digit) == expected.argmax()
    assert float(percent.strip("(%)")) == pytest.approx(100 * expected.max(), abs=0.06)
    failed = run("absent.mge")
    assert failed.returncode == 1
    assert "No such file" in failed.stderr

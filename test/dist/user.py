"""Someone who has a package and a few files, but neither the checkout nor its toolchain."""

import functools
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np

from toolchain.package import ROOT, environment
from toolchain.package.licenses import listed

CLIENT = Path(__file__).with_name("client")
CACHE = environment("environment.yml").parents[1]
GLIBC = re.compile(r"lib(c|m|dl|rt|pthread)\.so\.\d|ld-linux.*")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def output(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@functools.cache
def tools():
    return environment("toolchain/envs/package.yml")


@functools.cache
def hiding():
    """What runs a command without the checkout and the cache; empty if the kernel forbids that."""
    command = [tools() / "bin/bwrap", "--dev-bind", "/", "/", "--tmpfs", ROOT, "--tmpfs", CACHE]
    return command if subprocess.run([*command, "true"], cwd="/").returncode == 0 else []


class User:
    def __init__(self, home):
        self.home = home
        self.own_prefixes = []  # Environments that stand in for the user's own programs.
        shutil.copytree(CLIENT, home)
        shutil.copytree(ROOT / "examples/digits", home, dirs_exist_ok=True)
        shutil.copytree(ROOT / "examples/lite", home / "lite")
        shutil.copytree(ROOT / "test/c_api/packed", home / "packed")

    def run(self, *command, **variables):
        shown = [word for prefix in self.own_prefixes for word in ("--ro-bind", prefix, prefix)]
        sandbox = [*hiding(), *shown] if hiding() else []
        variables = {"PATH": SYSTEM_PATH, "HOME": self.home} | variables
        return output(*sandbox, *command, cwd=self.home, env=variables)

    def unpack(self, archive):
        with tarfile.open(archive) as file:
            file.extractall(self.home, filter="data")
        return self.home / archive.name.removesuffix(".tar.gz").removesuffix(".crate")

    def make_venv(self, prefix, *flags):
        """Returns the folder of a new virtual environment of the Python in `prefix`."""
        self.own_prefixes.append(prefix)
        self.python = prefix / "bin/python"
        self.run(self.python, "-m", "venv", "--without-pip", *flags, "venv")
        return self.home / "venv"

    def pip_install(self, *arguments):
        """Not hidden: pip may need the machine's settings, and a build needs the toolchain."""
        pip = [self.python, "-m", "pip", "--python", self.home / "venv", "install", "--quiet"]
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        output(*pip, "--no-compile", *arguments, env=variables)

    def assert_commands_work(self, folder, *emulator):
        relite, load_and_run = (*emulator, folder / "relite"), (*emulator, folder / "load_and_run")
        arguments = ["digits.mge", "--input", "sample.png", "--labels", "labels.txt"]
        assert "Prediction: seven\n" in self.run(*relite, "run", *arguments)

        np.save(self.home / "in0.npy", np.load(self.home / "packed/inputs.npz")["in0"])
        encrypted = ["packed/AES_default.lite", "--input", "in0.npy"]
        self.run(*relite, "run", *encrypted, "--output", "results")
        expected = np.load(self.home / "packed/outputs.npz")["out0"]
        np.testing.assert_allclose(np.load(self.home / "results/out0.npy"), expected, atol=1e-4)
        self.run(*load_and_run, *encrypted, "--iter=1")

    def assert_wheel_works(self):
        assert self.run("venv/bin/python", "digit.py") == "1\n"
        self.assert_commands_work(self.home / "venv/bin")


def assert_stands_alone(tree):
    """A package needs only glibc 2.28, names no folder of the build, and has its licences."""
    binaries = [*tree.glob("bin/*"), *tree.glob("lib/*.so*")]
    assert tree / "lib/librelite.so.1" in binaries
    for binary in binaries:
        headers = output("readelf", "--wide", "--dynamic", "--version-info", binary)
        needed = re.findall(r"\(NEEDED\).*\[(.*)\]", headers)
        assert "libc.so.6" in needed
        for library in needed:
            assert GLIBC.fullmatch(library) or (tree / "lib" / library).is_file()
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 28
        for paths in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", headers):
            assert paths in ("$ORIGIN/../lib", "$ORIGIN/.")

    for file in filter(Path.is_file, tree.rglob("*")):
        contents = file.read_bytes()
        for path in (CACHE, f"{ROOT}/", "bazel-out/", "execroot/"):
            assert os.fsencode(path) not in contents, f"{file} names {path}"

    absent = set() if (tree / "lib/librelite_cuda.so").exists() else {"cuda-cudart-static"}
    assert {text.parent.name for text in tree.glob("licenses/*/*")} == set(listed()) - absent

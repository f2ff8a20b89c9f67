"""The wheel and the x86-64 archive, installed away from the checkout. See also slow_installs.py."""

import re
import shutil
import signal
import sys
import zipfile
from pathlib import Path

import pytest
import tomllib

from test.dist.user import CACHE, SYSTEM_PATH, assert_stands_alone, hiding, tools
from toolchain.package import ROOT
from toolchain.package.licenses import listed
from toolchain.package.version import VERSION


def needs(*programs):
    missing = [name for name in programs if not shutil.which(name, path=SYSTEM_PATH)]
    return pytest.mark.skipif(bool(missing), reason=f"the system lacks {', '.join(missing)}")


def test_the_user_cannot_reach_the_build(user):
    if not hiding():
        pytest.skip("bubblewrap cannot run here, so users only have an empty environment")
    assert user.run("find", ROOT, CACHE, "-type", "f") == ""


def test_the_wheel(user, wheel):
    assert wheel.name == f"relite-{VERSION}-py3-none-manylinux_2_28_x86_64.whl"
    venv = user.make_venv(tools(), "--system-site-packages")  # For NumPy.
    user.pip_install("--no-index", wheel)
    user.assert_wheel_works()
    (package,) = venv.glob("lib/python3.*/site-packages/relite")
    assert_stands_alone(package)
    assert (package / "py.typed").is_file()
    assert VERSION in user.run(venv / "bin/relite", "--version")

    # The command must not inherit Python's deafness to a closed pipe.
    (package / "bin/relite").write_text("#!/bin/sh\nkill -s PIPE $$\n")
    assert int(user.run("sh", "-c", "venv/bin/relite; echo $?")) == 128 + signal.SIGPIPE


def test_the_cuda_extra_is_what_the_plugin_asks_for(wheel):
    metadata = zipfile.ZipFile(wheel).read(f"relite-{VERSION}.dist-info/METADATA").decode()
    loader = "".join(file.read_text() for file in ROOT.glob("dnn/cuda/vendor/loader/*.cc"))
    extra = re.findall(r"Requires-Dist: (\S+); extra == 'cuda'", metadata)
    assert extra and set(extra) == set(re.findall(r'\.wheel = "(.*)"', loader))


def test_the_archive(user, unpacked):
    assert_stands_alone(unpacked)
    assert {"CHANGELOG.md", "LICENSE", "NOTICE"} <= {file.name for file in unpacked.iterdir()}
    glibc = shutil.copytree(
        Path(sys.prefix, "x86_64-conda-linux-gnu/sysroot/lib64"),
        user.home / "glibc-2.28",
        ignore=lambda _, names: [name for name in names if ".so." not in name],
    )
    loader = [glibc / "ld-linux-x86-64.so.2", "--library-path", glibc]
    user.assert_commands_work(unpacked / "bin", *loader)


@needs("cc", "pkg-config")
def test_pkg_config(user, unpacked):
    script = """
        pkg-config --modversion relite
        cc digit.c $(pkg-config --cflags --libs relite) -Wl,-rpath,"$(pkg-config --variable=libdir relite)"
        ./a.out digits.mge
    """  # noqa: E501
    printed = user.run("sh", "-ec", script, PKG_CONFIG_PATH=unpacked / "lib/pkgconfig")
    assert printed.split() == [VERSION, "1"]


@needs("cc", "cmake", "make")
def test_cmake(user, unpacked):
    moved = unpacked.rename(user.home / "déplacé ici")
    user.run("cmake", "-Bbuild", f"-DCMAKE_PREFIX_PATH={moved}", f"-DVERSION={VERSION}")
    user.run("cmake", "--build", "build")
    for program in ("digit", "lite_shared", "lite_shared_1_8"):
        assert user.run(f"build/{program}", "digits.mge") == "1\n"


def test_files_that_must_repeat_the_version():
    assert re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)[1] == VERSION
    crates = tomllib.loads((ROOT / "Cargo.toml").read_text())
    assert crates["workspace"]["package"]["version"] == VERSION


def pins(text):
    return dict(re.findall(r"- ([\w-]+)=([\d.]+)", text))


def test_files_that_follow_the_environments_libraries():
    section = (ROOT / "environment.yml").read_text().partition("# Libraries")[2].partition("#")[0]
    libraries = pins(section)
    assert libraries.keys() - listed() == {"gtest"}
    assert f"tag {libraries['eigen']}." in (ROOT / "NOTICE").read_text()
    for_aarch64 = pins((ROOT / "toolchain/envs/aarch64_libraries.yml").read_text())
    assert for_aarch64 and for_aarch64.items() <= libraries.items()

"""Checks of the packages that take long. Only `./dev check-packages` collects this file."""

import os
import re
import shutil

import numpy as np
import pytest
from PIL import Image

from test.dist.user import SYSTEM_PATH, assert_stands_alone, output, tools
from toolchain.package import ROOT, environment
from toolchain.package.version import VERSION


@pytest.mark.parametrize(
    ("python", "numpy"), [("oldest", "numpy==1.24.0"), ("oldest", "numpy"), ("newest", "numpy>=2")]
)
def test_the_wheel_on_other_pythons(user, wheel, python, numpy):
    user.make_venv(environment(f"toolchain/envs/{python}_python.yml"))
    user.pip_install("--only-binary=:all:", wheel, numpy)
    user.assert_wheel_works()


def test_the_wheel_earns_its_tag(wheel):
    report = " ".join(output(tools() / "bin/auditwheel", "show", wheel).split())
    tag = re.search(
        r'consistent with the following platform tag: "manylinux_2_(\d+)_x86_64', report
    )
    assert tag and int(tag[1]) <= 28, report


def test_the_git_url(user):
    """It builds the last commit, and not the files as they are now."""
    commit = output("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    venv = user.make_venv(tools())
    user.pip_install("--no-cache-dir", f"git+{ROOT.as_uri()}@{commit}")
    user.assert_wheel_works()
    assert_stands_alone(next(venv.glob("lib/python3.*/site-packages/relite")))


@pytest.mark.skipif("RELITE_TEST_PLUGIN" not in os.environ, reason="RELITE_CUDA is 0")
def test_the_plugin_finds_the_wheels_of_the_cuda_extra(user, wheel):
    """The real plug-in needs a GPU before it looks, so the emulated one takes its place."""
    venv = user.make_venv(tools())
    user.pip_install(f"{wheel}[cuda]")
    (plugin,) = venv.glob("lib/python3.*/site-packages/relite/lib/librelite_cuda.so")
    shutil.copyfile(os.environ["RELITE_TEST_PLUGIN"], plugin)
    mocks = [
        name for name in output("patchelf", "--print-needed", plugin).split() if "libcu" in name
    ]
    output("patchelf", *(word for name in mocks for word in ("--remove-needed", name)), plugin)

    assert "cuDNN 9.19" in user.run(venv / "bin/relite", "devices")
    script = (
        "import relite; relite.Model('digits.mge', device='cuda'); print(*open('/proc/self/maps'))"
    )
    maps = user.run(venv / "bin/python", "-c", script)
    for library in ("cudnn/lib/libcudnn.so.9", "cu13/lib/libcublasLt.so.13"):
        assert f"{plugin.parents[2]}/nvidia/{library}" in maps
    shutil.rmtree(venv)  # pytest would keep a gigabyte.


def test_the_crates(user, packages, unpacked):
    for name in ("relite", "relite-sys"):
        crate = user.unpack(packages / f"{name}-{VERSION}.crate")
        assert "Apache License" in (crate / "LICENSE").read_text()
    shutil.copy(ROOT / "examples/classify/classify.rs", user.home)
    (user.home / "Cargo.toml").write_text(f"""
        package = {{ name = "classify", edition = "2021" }}
        bin = [{{ name = "classify", path = "classify.rs" }}]
        dependencies.relite.path = "relite-{VERSION}"
        patch.crates-io.relite-sys.path = "relite-sys-{VERSION}"
    """)
    rust = environment("toolchain/envs/rust.yml")
    user.own_prefixes.append(rust)
    variables = {"PATH": f"{rust}/bin:{SYSTEM_PATH}", "PKG_CONFIG_PATH": unpacked / "lib/pkgconfig"}
    command = ["cargo", "run", "--offline", "digits.mge", "sample.pgm"]
    assert user.run(*command, **variables).startswith("7 ")


def test_the_aarch64_archive(user, packages, classifier, rng, assert_matches_onnxruntime):
    tree = user.unpack(packages / f"relite-{VERSION}-linux-aarch64.tar.gz")
    assert_stands_alone(tree)
    target = environment("toolchain/envs/aarch64.yml")
    sysroot = target / "aarch64-conda-linux-gnu/sysroot"
    user.own_prefixes.append(target)
    qemu = [target / "bin/qemu-execve-aarch64", "-cpu", "cortex-a53", "-L", sysroot]
    user.assert_commands_work(tree / "bin", *qemu)

    run = [*qemu, tree / "bin/relite", "run"]
    np.save(user.home / "x.npy", x := rng.standard_normal((2, 3, 9, 7), np.float32))
    user.run(*run, classifier, "--input", "x.npy", "--output", "results")
    assert_matches_onnxruntime(np.load(user.home / "results/scores.npy"), classifier, {"x": x})
    Image.open(user.home / "sample.png").save(user.home / "sample.jpg")
    printed = user.run(*run, "digits.mge", "--input", "sample.jpg", "--labels", "labels.txt")
    assert "Prediction: seven\n" in printed

    (gcc,) = target.glob("lib/gcc/aarch64-conda-linux-gnu/*")
    clang = ["clang", "--no-default-config", "--target=aarch64-conda-linux-gnu", "-fuse-ld=lld"]
    clang += [f"--sysroot={sysroot}", f"--gcc-install-dir={gcc}", "-static-libgcc"]
    paths = [f"-I{tree}/include", f"-L{tree}/lib", f"-Wl,-rpath,{tree}/lib"]
    for source, library in (("digit.c", "-lrelite"), ("lite/basic.c", "-llite_shared")):
        output(*clang, *paths, source, library, cwd=user.home)
        assert user.run(*qemu, "./a.out", "digits.mge") == "1\n"

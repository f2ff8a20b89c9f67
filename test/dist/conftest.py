import os
from pathlib import Path

import pytest

from test.dist.user import User, output, tools
from toolchain.package import ROOT
from toolchain.package.version import VERSION


@pytest.fixture(scope="session")
def packages(dist, tmp_path_factory):
    """The folder that RELITE_PACKAGES names, or else a wheel and an archive made from dist/."""
    if "RELITE_PACKAGES" in os.environ:
        return Path(os.environ["RELITE_PACKAGES"])
    folder = tmp_path_factory.mktemp("packages")
    for kind in ("wheel", "x86_64"):
        output(tools() / "bin/python", "-m", "toolchain.package", kind, dist, folder, cwd=ROOT)
    return folder


@pytest.fixture(scope="session")
def wheel(packages):
    (file,) = packages.glob("*.whl")
    return file


@pytest.fixture
def user(tmp_path):
    return User(tmp_path / "home")


@pytest.fixture
def unpacked(user, packages):
    return user.unpack(packages / f"relite-{VERSION}-linux-x86_64.tar.gz")

"""A new project takes the crates from git, and finds the library or learns how to."""

import shutil
import subprocess

import pytest

from test.folders import ROOT


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("dependency")


@pytest.fixture(scope="module")
def library(dist, folder):
    """A folder with nothing but the library."""
    (library := folder / "mon dépôt/lib").mkdir(parents=True)
    shutil.copy(dist / "lib/librelite.so.1", library)
    return library


@pytest.fixture(scope="module")
def run_project(rust_environment, digits, folder):
    """Makes a project of the classification example, and gives a function that runs it."""
    repository, project = folder / "repository", folder / "project"
    for member in ("bindings/rust", "examples/classify", "test/rust"):
        shutil.copytree(ROOT / member, repository / member)
    shutil.copy(ROOT / "Cargo.toml", repository)
    environment = {name: rust_environment[name] for name in rust_environment if "LINKER" in name}
    environment |= {"PATH": rust_environment["PATH"], "HOME": folder}
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "--message=Crates"]):
        subprocess.check_output([*git, *command], cwd=repository, env=environment)

    (project / "src").mkdir(parents=True)
    shutil.copy(ROOT / "examples/classify/classify.rs", project / "src/main.rs")
    (project / "Cargo.toml").write_text(
        '[package]\nname = "project"\nedition = "2021"\n'
        f'[dependencies]\nrelite = {{ git = "{repository.as_uri()}" }}\n'
    )
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=project, env=environment, check=True)

    def run(**variables):
        command = ["cargo", "run", "--offline", digits / "digits.mge", digits / "sample.pgm"]
        variables = environment | variables
        return subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True)

    return run


def test_says_how_to_supply_the_library(run_project, folder):
    for variables, cause in [
        ({"PKG_CONFIG_LIBDIR": folder}, "set RELITE_LIB_DIR to the absolute path"),
        ({"PKG_CONFIG": folder / "absent"}, "Cannot find librelite.so.1"),
        ({"RELITE_LIB_DIR": folder}, "which has no librelite.so.1"),
        ({"RELITE_LIB_DIR": "dist/lib"}, "which is not an absolute path"),
    ]:
        done = run_project(**variables)
        assert done.returncode != 0
        assert cause in done.stderr


def test_runs_with_a_named_folder(run_project, library):
    done = run_project(RELITE_LIB_DIR=library)
    assert done.stdout.startswith("7 "), done.stderr


def test_runs_with_pkg_config(run_project, dist, library):
    shutil.copytree(dist / "lib/pkgconfig", library / "pkgconfig")
    done = run_project(PKG_CONFIG_PATH=library / "pkgconfig")
    assert done.stdout.startswith("7 "), done.stderr

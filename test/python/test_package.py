"""What a user sees of the package itself."""

import inspect
import subprocess
import sys
from pathlib import Path

import pytest
import relite

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (relite, relite.ops)
    for name in module.__all__
}


@pytest.mark.parametrize("name", PUBLIC)
def test_everything_public_has_a_docstring(name):
    members = vars(PUBLIC[name]) if inspect.isclass(PUBLIC[name]) else {}
    described = [
        member
        for key, member in members.items()
        if not key.startswith("_") and (callable(member) or isinstance(member, property))
    ]
    for each in [PUBLIC[name], *described]:
        # A dataclass without one is given its signature.
        assert each.__doc__ and not each.__doc__.startswith(name.split(".")[-1] + "("), each


def test_type_checkers_are_told_that_it_is_typed():
    assert Path(relite.__file__).with_name("py.typed").is_file()


def test_bfloat16_needs_no_import_first_and_names_what_is_missing(onnx_file):
    path = onnx_file("(bfloat16 x) => (bfloat16 y) { y = Neg(x) }")
    script = f"""
import sys, relite
sys.modules["ml_dtypes"] = None
try:
    relite.Model({str(path)!r})
except relite.Error as error:
    print(error)
del sys.modules["ml_dtypes"]
print(relite.Model({str(path)!r}).inputs)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).splitlines() == [
        "NumPy has no bfloat16; install ml_dtypes",
        "(<relite.TensorSpec 'x': bfloat16[]>,)",
    ]

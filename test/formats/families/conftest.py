"""Ties the table of megdnn's families to the tests of this folder.

GROUP.txt holds rows of the table, which docs/operators.md shows:

    family | Relite's operators | how to call them | what they were checked against

The last column lists, with commas:

    NumPy, Statistics     `test_FAMILY` in test_GROUP.py compares with such results
    Adjoint               `test_FAMILY_adjoint` checks a backward operator against its forward one
    MegEngine FILE:OP     ../mge/FILE_v2.mge or ../mge/untraceable/FILE_v2 holds MegEngine's OP

Whatever the column says, `test_FAMILY` must run the row's operators through `relite.ops`: all of
them, or at least one in each case if it is parametrized.
"""

from pathlib import Path
from typing import NamedTuple

import pytest
from relite import ops


class Row(NamedTuple):
    family: str
    operators: list
    checks: list
    group: str


@pytest.fixture(scope="session")
def rows():
    table = []
    for path in sorted(Path(__file__).parent.glob("*.txt")):
        for line in path.read_text().splitlines():
            family, operators, _, checks = (cell.strip() for cell in line.split("|"))
            table.append(Row(family, operators.split(", "), checks.split(", "), path.stem))
    return table


@pytest.fixture(autouse=True)
def calls_its_operators(request, rows, monkeypatch):
    called, run = set(), ops.run

    def noting(name, /, *inputs, **keywords):
        outputs = run(name, *inputs, **keywords)
        called.add(name)
        return outputs

    monkeypatch.setattr(ops, "run", noting)
    yield
    for row in rows:
        if request.node.originalname == f"test_{row.family}":
            parametrized = hasattr(request.node, "callspec")
            missing = set(row.operators) - called
            assert len(missing) < (len(row.operators) if parametrized else 1), (
                f"no run of {missing}"
            )


@pytest.fixture
def check(assert_close):
    """`check(expected, "Conv", x, filter, stride=(2, 2))` runs every algorithm that takes the call.

    `expected` is an array, or a list with one for each output, where None skips it.
    """

    def run_all(expected, name, /, *inputs, step=None, **attributes):
        expected = expected if isinstance(expected, (list, tuple)) else [expected]
        listed = ops.algorithms(name, *inputs, **attributes)
        for algorithm in [None, *(each.name for each in listed if each.declined is None)]:
            outputs = ops.run(name, *inputs, algorithm=algorithm, **attributes)
            for index, (actual, wanted) in enumerate(zip(outputs, expected, strict=True)):
                if wanted is not None:
                    assert_close(actual, wanted, f"output {index} of {name} on {algorithm}", step)

    return run_all
